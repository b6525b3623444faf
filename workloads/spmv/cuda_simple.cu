// A thread owns one row, and sums its terms in order. Neighbouring threads read a row's length
// apart, so their loads are not coalesced, and the longest row decides when the kernel ends.
extern "C" __global__ void multiply(const int* starts, const int* columns, const T* values,
                                    const T* x, T* y, int rows) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  T sum = 0;
  for (int i = starts[row]; i < starts[row + 1]; ++i) sum += values[i] * x[columns[i]];
  y[row] = sum;
}
