// A block's private copies of the bins, in shared memory. Copy c of bin b is bins[b][c].
#include "clear.cuh"

constexpr int BINS = 256;

template <int COPIES>
__device__ void clear_copies(int (&bins)[BINS][COPIES]) {
  for (int i = threadIdx.x; i < BINS * COPIES; i += blockDim.x) bins[i / COPIES][i % COPIES] = 0;
  __syncthreads();
}

// A thread sums one bin's copies, and adds that to the result. Neighbouring threads start at
// different copies, so that they read different banks.
template <int COPIES>
__device__ void merge_copies(const int (&bins)[BINS][COPIES], int* counts) {
  __syncthreads();
  for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x) {
    int total = 0;
    for (int copy = 0; copy < COPIES; ++copy) total += bins[bin][(bin + copy) % COPIES];
    if (total) atomicAdd(&counts[bin], total);
  }
}
