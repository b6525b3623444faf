// There are only enough blocks to fill the GPU, and a thread first sums many terms, a grid apart,
// in a register. The tree and the atomic are then paid once for thousands of terms.
#include "parts/tree.cuh"

extern "C" __global__ void reduce(const T* terms, double* total, int count) {
  double sum = 0;
  for (int i = blockIdx.x * BLOCK + threadIdx.x; i < count; i += gridDim.x * BLOCK) sum += terms[i];
  add_block(sum, total);
}
