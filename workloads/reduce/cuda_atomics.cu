// A thread owns one term, and adds it to the total itself. Atomics on one address take turns, so
// this is a serial sum, however many threads there are.
extern "C" __global__ void reduce(const T* terms, double* total, int count) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < count) atomicAdd(total, double(terms[i]));
}
