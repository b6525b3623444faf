// Both stencils for one tile, with c in shared memory.
#include "tile.cuh"

// Calls finish(row, col, new J) for each pixel of the tile. An update needs the c to its south and
// east, so the block computes one more row and column of c, for which it loads one more of J.
template <typename Finish>
__device__ void diffuse_tile(const float* source, const double* moments, int step, float rate,
                             int rows, int cols, int area, Finish finish) {
  __shared__ Tile<1, 2> j;
  __shared__ Tile<0, 1> c;
  Corner corner = corner_of_block(cols);
  j.load(source, corner, rows, cols);
  float speckle = speckle_of(moments, step, area);
  for_each_place<TALL + 1, WIDE + 1>(
      [&](int y, int x) { c.at(y, x) = coefficient_of(j.pixel(y, x), speckle); });
  __syncthreads();
  for_each_place<TALL, WIDE>([&](int y, int x) {
    int row = corner.top + y, col = corner.left + x;
    if (row >= rows || col >= cols) return;
    finish(row, col, updated(j.pixel(y, x), c.at(y, x), c.at(y + 1, x), c.at(y, x + 1), rate));
  });
}
