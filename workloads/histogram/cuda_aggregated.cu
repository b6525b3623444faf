// As in the private rung, but a thread counts a run of equal bytes in a register, and adds it to
// the bin when the value changes. That saves atomics where one value is common, and none elsewhere.
#include "parts/copies.cuh"

extern "C" __global__ void histogram(const unsigned char* values, int* counts, int count) {
  __shared__ int bins[BINS][1];
  clear_copies(bins);
  int bin = 0, run = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    if (values[i] != bin) {
      atomicAdd(&bins[bin][0], run);
      bin = values[i];
      run = 0;
    }
    ++run;
  }
  atomicAdd(&bins[bin][0], run);
  merge_copies(bins, counts);
}
