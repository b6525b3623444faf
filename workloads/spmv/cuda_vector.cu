// LANES neighbouring threads share a row. They read neighbouring entries, so their loads are
// coalesced, and add up their sums with shuffles. The longest row still decides when it ends.
extern "C" __global__ void multiply(const int* starts, const int* columns, const T* values,
                                    const T* x, T* y, int rows) {
  const int row = blockIdx.x * (blockDim.x / LANES) + threadIdx.x / LANES;
  const int lane = threadIdx.x % LANES;
  T sum = 0;
  if (row < rows) {
    for (int i = starts[row] + lane; i < starts[row + 1]; i += LANES) {
      sum += values[i] * x[columns[i]];
    }
  }
  for (int gap = LANES / 2; gap; gap /= 2) sum += __shfl_xor_sync(~0u, sum, gap);
  if (row < rows && lane == 0) y[row] = sum;
}
