extern "C" __global__ void flat(const float* x, float* y, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] = 2 * x[i];
}

// Writes `width` elements of each row of `columns`.
extern "C" __global__ void rows(const float* x, float* y, int columns, int width) {
  const int first = blockIdx.x * columns;
  for (int j = threadIdx.x; j < width; j += blockDim.x) y[first + j] = 2 * x[first + j];
}
