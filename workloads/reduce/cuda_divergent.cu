// A block sums its terms by a tree in shared memory, and then makes one atomic. At each step every
// second, fourth, eighth thread works, so warps run with most of their lanes idle.
extern "C" __global__ void reduce(const T* terms, double* total, int count) {
  __shared__ double sums[BLOCK];
  const int thread = threadIdx.x, i = blockIdx.x * BLOCK + thread;
  sums[thread] = i < count ? terms[i] : 0;
  for (int step = 1; step < BLOCK; step *= 2) {
    __syncthreads();
    if (thread % (2 * step) == 0) sums[thread] += sums[thread + step];
  }
  if (thread == 0) atomicAdd(total, sums[0]);
}
