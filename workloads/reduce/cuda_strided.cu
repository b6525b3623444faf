// The same tree, but each step's additions go to the first threads, so the other warps rest. Lanes
// now read words that are 2, 4, 8 apart, and those fall in the same banks of shared memory.
extern "C" __global__ void reduce(const T* terms, double* total, int count) {
  __shared__ double sums[BLOCK];
  const int thread = threadIdx.x, i = blockIdx.x * BLOCK + thread;
  sums[thread] = i < count ? terms[i] : 0;
  for (int step = 1; step < BLOCK; step *= 2) {
    __syncthreads();
    if (const int at = 2 * step * thread; at < BLOCK) sums[at] += sums[at + step];
  }
  if (thread == 0) atomicAdd(total, sums[0]);
}
