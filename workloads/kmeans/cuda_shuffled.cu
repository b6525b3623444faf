// A warp merges each sum, where one thread did. That thread waited for up to 1,024 loads, one after
// another, while most of the GPU was idle. Now 32 lanes share them, and combine by shuffles.
#include "cuda_simple.cu"

extern "C" __global__ void merge_by_warp(double* sums, double* totals, int slabs, int k) {
  const int at = blockIdx.x * (BLOCK / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
  const int cells = k * (D + 1);
  if (at >= cells) return;
  double total = 0;
  for (int slab = lane; slab < slabs; slab += 32) {
    total += sums[slab * cells + at];
    sums[slab * cells + at] = 0;
  }
  for (int gap = 16; gap > 0; gap /= 2) total += __shfl_down_sync(~0u, total, gap);
  if (lane == 0) totals[at] = total;
}
