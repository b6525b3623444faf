// The same two stencils, but neighbours come from a tile in shared memory instead of a cache. A
// block loads each pixel once, and deals with the image's borders as it does. It pays for its
// position and for q0² once a tile, and a thread has several loads in flight.
#include "cuda_simple.cu"
#include "parts/tile.cuh"

extern "C" __global__ void coefficient_by_tile(const float* source, const double* moments, float* c,
                                               int step, int rows, int cols, int area) {
  __shared__ Tile<1, 1> j;
  Corner corner = corner_of_block(cols);
  j.load(source, corner, rows, cols);
  float speckle = speckle_of(moments, step, area);
  for_each_place<TALL, WIDE>([&](int y, int x) {
    int row = corner.top + y, col = corner.left + x;
    if (row < rows && col < cols) c[row * cols + col] = coefficient_of(j.pixel(y, x), speckle);
  });
}

extern "C" __global__ void update_by_tile(const float* source, const float* coefficients,
                                          float* target, float rate, int rows, int cols) {
  __shared__ Tile<1, 1> j;
  __shared__ Tile<0, 1> c;
  Corner corner = corner_of_block(cols);
  j.load(source, corner, rows, cols);
  c.load(coefficients, corner, rows, cols);
  __syncthreads();
  for_each_place<TALL, WIDE>([&](int y, int x) {
    int row = corner.top + y, col = corner.left + x;
    if (row >= rows || col >= cols) return;
    target[row * cols + col] =
        updated(j.pixel(y, x), c.at(y, x), c.at(y + 1, x), c.at(y, x + 1), rate);
  });
}
