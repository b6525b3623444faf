// Copies a matrix into longer rows, filled out with zeros, so that each starts on a multiple of 16
// bytes. A thread gathers eight elements of a half type, and stores them at once.
extern "C" __global__ void pad(const T* __restrict__ matrix, T* __restrict__ padded, int rows,
                               int columns, int width) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) * 8;
  const int row = first / width, left = first % width;
  if (row >= rows) return;
  alignas(16) T values[8];
  for (int i = 0; i < 8; ++i)
    values[i] = left + i < columns ? matrix[row * columns + left + i] : T(0.0f);
  (uint4&)padded[first] = (const uint4&)values;
}
