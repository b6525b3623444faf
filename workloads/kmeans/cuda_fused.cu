// One kernel labels a block's rows and then adds them up, while they are still in the cache. A pass
// now reads the points from memory once instead of twice, and has one launch fewer.
#include "cuda_tiled.cu"

extern "C" __global__ void __launch_bounds__(BLOCK)
    assign(const float* points, const float* centres, int* labels, double* sums, int* changed,
           int mark, int slabs, int n, int k) {
  __shared__ int chosen[BLOCK];
  Table table(sums, slabs, k);
  for (int first = blockIdx.x * BLOCK; first < n; first += gridDim.x * BLOCK) {
    // Its barriers also keep `chosen` from changing while the last rows are being added.
    const int best = label_point(points, centres, labels, changed, mark, first + threadIdx.x, n, k);
    chosen[threadIdx.x] = best;
    __syncthreads();
    table.add(points + first * D, chosen, min(BLOCK, n - first));
  }
  table.flush();
}
