// Three passes: sum each block of terms, scan those totals, and scan each block from its offset.
// A thread owns one term. Sums are unsigned, since a block's total may wrap though no prefix does.

// The sum of the values of this thread and those before it in the block. After each step, a place
// holds the sum of twice as many values.
__device__ unsigned block_scan(unsigned value) {
  __shared__ unsigned partial[BLOCK];
  for (int step = 1; step < BLOCK; step *= 2) {
    partial[threadIdx.x] = value;
    __syncthreads();
    if (threadIdx.x >= step) value += partial[threadIdx.x - step];
    __syncthreads();
  }
  return value;
}

extern "C" __global__ void sum_blocks(const int* terms, int* totals, int count) {
  __shared__ unsigned partial[BLOCK];
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  partial[threadIdx.x] = i < count ? terms[i] : 0;
  for (int step = BLOCK / 2; step > 0; step /= 2) {
    __syncthreads();
    if (threadIdx.x < step) partial[threadIdx.x] += partial[threadIdx.x + step];
  }
  if (threadIdx.x == 0) totals[blockIdx.x] = partial[0];
}

// One block replaces each total with the sum of those before it.
extern "C" __global__ void scan_totals(int* totals, int blocks) {
  __shared__ unsigned last;
  unsigned carry = 0;
  for (int start = 0; start < blocks; start += BLOCK) {
    const int i = start + threadIdx.x;
    const unsigned own = i < blocks ? totals[i] : 0, sum = carry + block_scan(own);
    if (i < blocks) totals[i] = sum - own;
    if (threadIdx.x == BLOCK - 1) last = sum;
    __syncthreads();
    carry = last;
  }
}

extern "C" __global__ void scan_blocks(const int* terms, const int* totals, int* sums, int count) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  const unsigned sum = totals[blockIdx.x] + block_scan(i < count ? terms[i] : 0);
  if (i < count) sums[i] = sum;
}
