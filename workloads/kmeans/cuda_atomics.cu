// A thread owns a point: it finds the nearest centre and adds itself to that centre's sums. The
// sums are doubles, since a float stops growing long before a million points are added.
#include "parts/means.cuh"
#include "parts/nearest.cuh"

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
