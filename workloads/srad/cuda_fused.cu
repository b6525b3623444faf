// The two tiled stencils are one kernel, so c stays in shared memory and J is loaded once. With
// the statistics, an iteration moves 12 bytes a pixel where it moved 24.
#include "cuda_simple.cu"
#include "parts/diffuse.cuh"

extern "C" __global__ void diffuse(const float* source, const double* moments, float* target,
                                   int step, float rate, int rows, int cols, int area) {
  diffuse_tile(source, moments, step, rate, rows, cols, area,
               [&](int row, int col, float j) { target[row * cols + col] = j; });
}
