// One kernel labels a block's rows and then adds them up, while they are still in the cache. A pass
// now reads the points from memory once instead of twice, and has one launch fewer.
#include "cuda_coalesced.cu"

extern "C" __global__ void __launch_bounds__(BLOCK)
    assign(const float* points, const float* centres, int* labels, double* sums, int* changed,
           int mark, int slabs, int n, int k) {
  __shared__ int chosen[BLOCK];
  Table table(sums, slabs, k);
  for (int first = blockIdx.x * BLOCK; first < n; first += gridDim.x * BLOCK) {
    const int rows = min(BLOCK, n - first);
    float point[D];
    load_together(points + first * D, rows, point);
    const int best = chosen[threadIdx.x] = nearest_by_tiles(point, centres, k);
    if (threadIdx.x < rows) set_label(labels, first + threadIdx.x, best, changed, mark);
    __syncthreads();
    table.add(points + first * D, chosen, rows);
  }
  table.flush();
}
