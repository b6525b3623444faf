// A thread owns one byte, and adds 1 to its bin in global memory. The addition is atomic, because
// other threads are adding to the same bin, and so they all take turns.
#include "parts/clear.cuh"

extern "C" __global__ void histogram(const unsigned char* values, int* counts, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) atomicAdd(&counts[values[i]], 1);
}
