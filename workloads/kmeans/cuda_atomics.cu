// The sums move to the GPU: a thread adds its point to its centre's sums, with atomics. The sums
// are doubles, since a float stops growing long before a million points are added.
#include "parts/label.cuh"
#include "parts/means.cuh"

extern "C" __global__ void accumulate(const float* points, const int* labels, double* sums,
                                      int* counts, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const int c = labels[i];
  for (int j = 0; j < D; ++j) atomicAdd(&sums[c * D + j], (double)points[i * D + j]);
  atomicAdd(&counts[c], 1);
}
