// On a regular grid, a term splits into two factors: one depends only on the voxel's row (its y and
// z, and the sample's weight), and the other only on its column (x). The sum over samples is then a
// complex matrix product, (rows × samples) by (samples × columns), which needs a sine for each row
// and each column instead of each voxel.
//
// A block owns SIDE × SIDE voxels and a tile of TILE samples, which it takes DEPTH at a time. For
// each sample, a thread computes one factor into shared memory. It then reads ROWS + COLUMNS
// factors to update its ROWS × COLUMNS voxels, in registers.

#include "parts/polar.cuh"

constexpr int SIDE = 64, THREADS = 2 * SIDE, ROWS = 8, COLUMNS = 4;

extern "C" __global__ void __launch_bounds__(THREADS, 4)
    add(const float* __restrict__ k, const float2* __restrict__ phi,
        const float2* __restrict__ values, const float* __restrict__ voxels, float* sums,
        int samples, int first, int stop, int width) {
  __shared__ Polar tile[TILE];
  __shared__ __align__(16) float2 factors[DEPTH][THREADS];  // The rows', then the columns'.
  // Find the block's samples (from `start`) and voxels (from row `top` and column `left`).
  const int t = threadIdx.x, last_row = (stop - 1) / width;
  const int down = (last_row - first / width) / SIDE + 1, start = blockIdx.x / down * TILE;
  const int top = first / width + blockIdx.x % down * SIDE, left = blockIdx.y * SIDE;
  for (int m = t; m < TILE; m += THREADS) tile[m] = polar(k, phi, values, start + m, samples);
  // The first SIDE threads compute the rows' factors, and the others the columns'.
  const bool of_row = t < SIDE;
  const float* voxel =
      voxels + 3 * (of_row ? min(top + t, last_row) * width : min(left + t - SIDE, width - 1));
  const float x = voxel[0], y = voxel[1], z = voxel[2];
  // This thread's voxels. Its columns are two pairs, 32 apart, so that neighbouring threads read
  // neighbouring 16 bytes of shared memory, with no bank conflict.
  const int row = t / 16 * ROWS, column = t % 16 * 2;
  float2 total[ROWS][COLUMNS] = {};
  for (int m = 0; m < min(TILE, samples - start); m += DEPTH) {
    __syncthreads();
    // Compute this thread's factor for each of the next DEPTH samples.
    for (int j = 0; j < DEPTH; ++j) {
      const auto [wave, magnitude] = tile[m + j];
      const float phase = of_row ? wave.w + wave.y * y + wave.z * z : wave.x * x;
      const float scale = of_row ? magnitude : 1;
      factors[j][t] = {scale * __cosf(phase), scale * __sinf(phase)};
    }
    __syncthreads();
    // Multiply each row's factor by each column's, as complex numbers, and accumulate.
#pragma unroll 4
    for (int j = 0; j < DEPTH; ++j) {
      for (int r = 0; r < ROWS; ++r) {
        for (int c = 0; c < COLUMNS; ++c) {
          const float2 a = factors[j][row + r], b = factors[j][SIDE + column + c / 2 * 32 + c % 2];
          total[r][c].x = fmaf(a.x, b.x, fmaf(-a.y, b.y, total[r][c].x));
          total[r][c].y = fmaf(a.x, b.y, fmaf(a.y, b.x, total[r][c].y));
        }
      }
    }
  }
  // Other blocks add other tiles to the same voxels, so these additions are atomic.
#pragma unroll
  for (int n = 0; n < ROWS * COLUMNS; ++n) {
    const int r = n / COLUMNS, c = n % COLUMNS, across = left + column + c / 2 * 32 + c % 2;
    const int i = (top + row + r) * width + across;
    if (across >= width || i < first || i >= stop) continue;
    atomicAdd(&sums[2 * i], total[r][c].x);
    atomicAdd(&sums[2 * i + 1], total[r][c].y);
  }
}
