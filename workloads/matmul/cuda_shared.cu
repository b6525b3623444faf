// A thread owns an element of c. Its block copies a square of a and one of b into shared memory,
// where TILE threads use each element that one of them loaded.

extern "C" __global__ void multiply(const T* a, const T* b, T* c, int m, int n, int k) {
  __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
  const int across = (n + TILE - 1) / TILE, x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.x / across * TILE + y;
  const int column = blockIdx.x % across * TILE + x;
  float sum = 0;
  for (int start = 0; start < k; start += TILE) {
    a_tile[y][x] = row < m && start + x < k ? float(a[row * k + start + x]) : 0;
    b_tile[y][x] = start + y < k && column < n ? float(b[(start + y) * n + column]) : 0;
    __syncthreads();
    for (int i = 0; i < TILE; ++i) sum += a_tile[y][i] * b_tile[i][x];
    __syncthreads();  // The next step overwrites the tiles.
  }
  if (row < m && column < n) c[row * n + column] = T(sum);
}
