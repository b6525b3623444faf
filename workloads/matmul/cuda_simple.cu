// A thread owns an element of c, and sums the products of its row of a and its column of b.
// Neighbouring threads take neighbouring columns, so a warp shares its read of a, and reads
// consecutive elements of b.

extern "C" __global__ void multiply(const T* a, const T* b, T* c, int m, int n, int k) {
  const int across = (n + TILE - 1) / TILE;
  const int row = blockIdx.x / across * TILE + threadIdx.y;
  const int column = blockIdx.x % across * TILE + threadIdx.x;
  if (row >= m || column >= n) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += float(a[row * k + i]) * float(b[i * n + column]);
  c[row * n + column] = T(sum);
}
