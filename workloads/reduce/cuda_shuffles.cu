// The same loop, but the block's tree is made of shuffles, and has one barrier in place of one for
// each level.
#include "parts/shuffles.cuh"

extern "C" __global__ void reduce(const T* terms, double* total, int count) {
  double sum = 0;
  for (int i = blockIdx.x * BLOCK + threadIdx.x; i < count; i += gridDim.x * BLOCK) sum += terms[i];
  add_block(sum, total);
}
