// As in the private rung, but with a copy of the bins for each of a warp's 32 lanes. Shared memory
// has 32 banks, and each copy lies wholly in one. So whatever the bytes are, no two lanes want the
// same counter or the same bank, and there is nothing left for counting runs to save.
#include "parts/copies.cuh"

extern "C" __global__ void histogram(const unsigned char* values, int* counts, int count) {
  __shared__ int bins[BINS][32];
  clear_copies(bins);
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    atomicAdd(&bins[values[i]][threadIdx.x % 32], 1);
  }
  merge_copies(bins, counts);
}
