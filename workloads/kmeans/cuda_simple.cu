// A thread owns a point: it finds the nearest centre and adds itself to that centre's sums. The
// sums are doubles, since a float stops growing long before a million points are added.
#include "nearest.cuh"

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

extern "C" __global__ void assign(const float* points, const float* centres, int* labels,
                                  double* sums, int* counts, int* changed, int mark, int n, int d,
                                  int k) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const int best = nearest(points + i * d, centres, d, k);
  if (mark && labels[i] != best) *changed = mark;
  labels[i] = best;
  for (int j = 0; j < d; ++j) atomicAdd(&sums[best * d + j], (double)points[i * d + j]);
  atomicAdd(&counts[best], 1);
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
