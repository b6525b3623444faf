// The simple variant's labelling, for the rungs below it. D, the number of columns, is a constant.
#include "nearest.cuh"

extern "C" __global__ void label(const float* points, const float* centres, int* labels,
                                 int* changed, int mark, int n, int k) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const int best = nearest(points + i * D, centres, D, k);
  if (mark && labels[i] != best) *changed = mark;
  labels[i] = best;
}
