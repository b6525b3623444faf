// A thread issues LOADS loads of 16 bytes, and then counts them in its lane's copy of the bins.
// The file that includes this says how many COPIES there are.
#include "copies.cuh"

__device__ void count_word(int (&bins)[BINS][COPIES], unsigned word) {
  for (int shift = 0; shift < 32; shift += 8) {
    atomicAdd(&bins[word >> shift & 255][threadIdx.x % COPIES], 1);
  }
}

extern "C" __global__ void __launch_bounds__(1024)
    histogram(const unsigned char* __restrict__ values, int* counts, int count) {
  __shared__ int bins[BINS][COPIES];
  clear_copies(bins);
  const uint4* packs = reinterpret_cast<const uint4*>(values);
  const int thread = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
  const int whole = count / 16;
  for (int i = thread; i < whole; i += LOADS * threads) {
    uint4 loaded[LOADS];
    // Past the end, load the last pack again: a branch would keep the loads from overlapping.
    for (int k = 0; k < LOADS; ++k) loaded[k] = packs[min(i + k * threads, whole - 1)];
#pragma unroll
    for (int k = 0; k < LOADS; ++k) {
      if (i + k * threads < whole) {
        count_word(bins, loaded[k].x);
        count_word(bins, loaded[k].y);
        count_word(bins, loaded[k].z);
        count_word(bins, loaded[k].w);
      }
    }
  }
  if (thread < count % 16) atomicAdd(&bins[values[whole * 16 + thread]][0], 1);
  merge_copies(bins, counts);
}
