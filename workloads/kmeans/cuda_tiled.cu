// The centres go through shared memory, a tile at a time, and a thread keeps its point in
// registers. Each centre starts on a 16-byte boundary, so one load fetches four of its columns.
// Before, every subtraction needed a load of its own, and the loads were the limit.
#include "cuda_shared.cu"

constexpr int PADDED = (D + 3) / 4 * 4, TILE = 2048 / PADDED;  // 8 KiB of centres.

// Every thread of the block must call this, since they fill each tile together.
__device__ int nearest_by_tiles(const float (&point)[D], const float* centres, int k) {
  __shared__ __align__(16) float tile[TILE][PADDED];
  int best = 0;
  float least = __int_as_float(0x7f800000);  // Infinity.
  for (int first = 0; first < k; first += TILE) {
    const int count = min(TILE, k - first);
    __syncthreads();  // The last tile may still be in use.
    for (int at = threadIdx.x; at < count * D; at += BLOCK) {
      tile[at / D][at % D] = centres[first * D + at];
    }
    __syncthreads();
    for (int c = 0; c < count; ++c) {
      float distance = 0;
#pragma unroll
      for (int j = 0; j < D; ++j) distance += (point[j] - tile[c][j]) * (point[j] - tile[c][j]);
      if (distance < least) least = distance, best = first + c;
    }
  }
  return best;
}

// Label point i. A thread past the last point still helps with the tiles, and stores nothing.
__device__ int label_point(const float* points, const float* centres, int* labels, int* changed,
                           int mark, int i, int n, int k) {
  float point[D];
#pragma unroll
  for (int j = 0; j < D; ++j) point[j] = points[min(i, n - 1) * D + j];
  const int best = nearest_by_tiles(point, centres, k);
  if (i < n && mark && labels[i] != best) *changed = mark;
  if (i < n) labels[i] = best;
  return best;
}

extern "C" __global__ void label_by_tiles(const float* points, const float* centres, int* labels,
                                          int* changed, int mark, int n, int k) {
  label_point(points, centres, labels, changed, mark, blockIdx.x * BLOCK + threadIdx.x, n, k);
}
