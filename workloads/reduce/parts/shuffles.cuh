// The sum over a warp. A shuffle reads another lane's register, so it needs neither shared memory
// nor a barrier.
__device__ double warp_sum(double sum) {
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  return sum;
}

// Adds the sums of a block's threads to the total. Shared memory carries one value a warp.
__device__ void add_block(double sum, double* total) {
  __shared__ double warp_sums[BLOCK / 32];
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  sum = warp_sum(sum);
  if (lane == 0) warp_sums[warp] = sum;
  __syncthreads();
  if (warp == 0) {
    sum = warp_sum(lane < BLOCK / 32 ? warp_sums[lane] : 0);
    if (lane == 0) atomicAdd(total, sum);
  }
}
