// Outputs arrive holding anything at all.
extern "C" __global__ void clear(double* sums, int columns) {
  const int j = blockIdx.x * blockDim.x + threadIdx.x;
  if (j < columns) sums[j] = 0;
}

// A thread owns a run of rows in one column, and adds to its sum only once. Neighbouring threads
// own neighbouring columns, so that their loads are served as one.
extern "C" __global__ void reduce(const float* x, double* sums, int rows, int columns, int run) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  const int j = thread % columns, first = thread / columns * run;
  if (first >= rows) return;
  float total = 0;
  for (int i = first; i < min(first + run, rows); ++i) {
    const float value = x[i * columns + j];
    total += value * value;
  }
  atomicAdd(&sums[j], total);
}
