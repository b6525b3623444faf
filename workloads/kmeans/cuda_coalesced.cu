// A block loads its points together, through shared memory. When each thread loaded its own row, a
// warp's 32 loads were a row apart, and with long rows each touched a cache line of its own. Now
// neighbouring threads load neighbouring values, and then each picks up its row on the chip.
#include "cuda_tiled.cu"

// Long rows come in equal parts of up to 20 columns, which bounds the shared memory.
constexpr int PARTS = (D + 19) / 20, COLUMNS = (D + PARTS - 1) / PARTS;

// Give thread t row t of the block's `rows`. Every thread of the block must call this.
__device__ void load_together(const float* __restrict__ points, int rows, float (&point)[D]) {
  __shared__ float staged[BLOCK][COLUMNS | 1];  // With an odd length, a column is in all 32 banks.
#pragma unroll
  for (int left = 0; left < D; left += COLUMNS) {
    __syncthreads();  // The last part may still be in use.
#pragma unroll
    for (int step = 0; step < COLUMNS; ++step) {
      const int at = step * BLOCK + threadIdx.x, i = at / COLUMNS, j = at % COLUMNS;
      staged[i][j] = __ldg(&points[min(i, rows - 1) * D + min(left + j, D - 1)]);
    }
    __syncthreads();
#pragma unroll
    for (int j = 0; j < COLUMNS; ++j) {
      if (left + j < D) point[left + j] = staged[threadIdx.x][j];
    }
  }
}

extern "C" __global__ void label_coalesced(const float* points, const float* centres, int* labels,
                                           int* changed, int mark, int n, int k) {
  const int first = blockIdx.x * BLOCK, rows = min(BLOCK, n - first);
  float point[D];
  load_together(points + first * D, rows, point);
  const int best = nearest_by_tiles(point, centres, k);
  if (threadIdx.x < rows) set_label(labels, first + threadIdx.x, best, changed, mark);
}
