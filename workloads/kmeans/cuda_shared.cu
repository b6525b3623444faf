// A block adds up its rows together, by atomics on a table in shared memory. Before, one thread
// added a column row by row, and waited for global memory each time.
#include "cuda_shuffled.cu"

// A block's sums: D for each centre, and then a count. They end up in one slab's. A table too large
// for shared memory is that slab's sums themselves. The host defines IN_SHARED.
struct Table {
  double *values, *slab;
  int cells;

  __device__ Table(double* sums, int slabs, int k) : cells(k * (D + 1)) {
    extern __shared__ double shared_values[];
    slab = sums + blockIdx.x % slabs * cells;
    values = IN_SHARED ? shared_values : slab;
    for (int at = threadIdx.x; IN_SHARED && at < cells; at += BLOCK) values[at] = 0;
    __syncthreads();
  }

  // Neighbouring threads take neighbouring columns, so their loads coalesce and their atomics
  // seldom meet.
  __device__ void add(const float* __restrict__ points, const int* labels, int rows) {
#pragma unroll 4
    for (int at = threadIdx.x; at < rows * (D + 1); at += BLOCK) {
      const int i = at / (D + 1), j = at % (D + 1);
      atomicAdd(&values[labels[i] * (D + 1) + j], j < D ? __ldg(&points[i * D + j]) : 1.0);
    }
  }

  __device__ void flush() {
    __syncthreads();
    for (int at = threadIdx.x; IN_SHARED && at < cells; at += BLOCK) {
      if (values[at] != 0) atomicAdd(&slab[at], values[at]);
    }
  }
};

// A block takes BLOCK rows at a time. There are few blocks, since each pays to flush its table.
extern "C" __global__ void accumulate_by_block(const float* points, const int* labels, double* sums,
                                               int slabs, int n, int k) {
  Table table(sums, slabs, k);
  for (int first = blockIdx.x * BLOCK; first < n; first += gridDim.x * BLOCK) {
    table.add(points + first * D, labels + first, min(BLOCK, n - first));
  }
  table.flush();
}
