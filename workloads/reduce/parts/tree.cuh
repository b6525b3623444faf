// Adds the sums of a block's threads to the total, by a tree in shared memory. Each step folds the
// upper half of what is left onto the lower. So the threads at work are neighbours, which lets
// whole warps rest, and they read neighbouring words, which lie in different banks.
__device__ void add_block(double sum, double* total) {
  __shared__ double sums[BLOCK];
  const int thread = threadIdx.x;
  sums[thread] = sum;
  for (int step = BLOCK / 2; step > 0; step /= 2) {
    __syncthreads();
    if (thread < step) sums[thread] += sums[thread + step];
  }
  if (thread == 0) atomicAdd(total, sums[0]);
}
