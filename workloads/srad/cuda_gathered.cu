// The fused kernel also gathers the next iteration's statistics, from each new J while it is still
// in a register. Only the first iteration needs a pass for them, so the rest move 8 bytes a pixel.
#include "cuda_simple.cu"
#include "parts/diffuse.cuh"

// Sum a value within each warp by shuffles, and then over the warps, with one atomic addition.
__device__ void add_over_block(double value, double* total) {
  __shared__ double of_warps[BLOCK / 32];
  for (int gap = 16; gap > 0; gap /= 2) value += __shfl_down_sync(~0u, value, gap);
  __syncthreads();  // An earlier call may still be reading.
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (int warp = 1; warp < BLOCK / 32; warp++) value += of_warps[warp];
  atomicAdd(total, value);
}

extern "C" __global__ void diffuse(const float* source, double* moments, float* target, int step,
                                   float rate, int rows, int cols, int top, int bottom, int left,
                                   int right) {
  int area = (bottom - top) * (right - left);
  double sum = 0, squares = 0;
  diffuse_tile(source, moments, step, rate, rows, cols, area, [&](int row, int col, float j) {
    target[row * cols + col] = j;
    if (row < top || row >= bottom || col < left || col >= right) return;
    sum += j;
    squares += double(j) * j;
  });
  add_over_block(sum, &moments[2 * step + 2]);
  add_over_block(squares, &moments[2 * step + 3]);
}
