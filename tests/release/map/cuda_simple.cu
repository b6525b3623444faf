// A warp owns a row, and its 32 lanes stride along it, so that their loads are served as one.
extern "C" __global__ void apply(const float* x, float* y, int rows, int columns) {
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  x += row * columns;
  y += row * columns;
  for (int j = threadIdx.x; j < columns; j += 32) y[j] = 1 / (1 + expf(-x[j]));
}
