// Starting and updating the centres, a thread for each.

extern "C" __global__ void begin(const float* start, float* centres, double* sums, int* counts,
                                 int* changed, double* inertia, int d, int k) {
  const int c = blockIdx.x * blockDim.x + threadIdx.x;
  if (c >= k) return;
  for (int j = c * d; j < (c + 1) * d; ++j) {
    centres[j] = start[j];
    sums[j] = 0;
  }
  counts[c] = 0;
  *changed = 0;
  *inertia = 0;
}

extern "C" __global__ void update(float* centres, float* chosen_by, int* sizes, double* sums,
                                  int* counts, int d, int k) {
  const int c = blockIdx.x * blockDim.x + threadIdx.x;
  if (c >= k) return;
  for (int j = c * d; j < (c + 1) * d; ++j) {
    chosen_by[j] = centres[j];
    if (counts[c] > 0) centres[j] = sums[j] / counts[c];
    sums[j] = 0;
  }
  sizes[c] = counts[c];
  counts[c] = 0;
}
