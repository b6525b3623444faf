// A block counts its share of the bytes in shared memory, where an atomic is quick and only its own
// threads contend. Global memory then takes 256 atomics from a block, and not one for each byte.
#include "parts/copies.cuh"

extern "C" __global__ void histogram(const unsigned char* values, int* counts, int count) {
  __shared__ int bins[BINS][1];
  clear_copies(bins);
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    atomicAdd(&bins[values[i]][0], 1);
  }
  merge_copies(bins, counts);
}
