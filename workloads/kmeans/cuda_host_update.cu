// A thread owns a point and only labels it. The sums are left to the host.
#include "parts/nearest.cuh"

extern "C" __global__ void assign(const float* points, const float* centres, int* labels,
                                  int* changed, int mark, int n, int d, int k) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const int best = nearest(points + i * d, centres, d, k);
  if (mark && labels[i] != best) *changed = mark;
  labels[i] = best;
}
