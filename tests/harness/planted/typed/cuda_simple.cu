extern "C" __global__ void multiply(const T* a, const T* b, T* c, int side) {
  const int row = blockIdx.x, column = threadIdx.x;
  float sum = 0;
  for (int k = 0; k < side; ++k) sum += float(a[row * side + k]) * float(b[k * side + column]);
  c[row * side + column] = T(sum);
}
