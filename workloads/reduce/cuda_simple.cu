// A thread owns one term. A block sums its terms in float64, and adds that to the total.
// T is the type of a term, and is defined when the kernel is compiled, as is BLOCK.
#include "parts/tree.cuh"

extern "C" __global__ void reduce(const T* terms, double* total, int count) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  add_block(i < count ? terms[i] : 0, total);
}
