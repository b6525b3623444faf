// Arithmetic in float32. A thread keeps OWN_M × OWN_N sums in registers, so it makes OWN_M × OWN_N
// multiply-adds for each OWN_M + OWN_N values that it reads from shared memory.
//
// Its rows and columns come in runs of four, which one 16-byte read fetches. A warp's threads form
// a grid of 4 × 8 such runs, so together they read consecutive addresses, free of bank conflicts.
#include "patch.cuh"

constexpr int WARP_M = 4 * OWN_M, WARP_N = 8 * OWN_N, WARPS_ACROSS = TILE_N / WARP_N;
constexpr int SLICES = DEPTH;

// Where this thread's row i and column j lie in the tile. Lanes 0 to 3 form a 2 × 2 square, and so
// on: shared memory serves 16-byte reads twice as fast when such neighbours share their addresses.
__device__ int own_row(int i) {
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  return warp / WARPS_ACROSS * WARP_M + (lane / 16 * 2 + lane % 2) * 4 + i / 4 * 16 + i % 4;
}
__device__ int own_column(int j) {
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  return warp % WARPS_ACROSS * WARP_N + lane / 2 % 8 * 4 + j / 4 * 32 + j % 4;
}

// One step's operands in shared memory. The tile of a is transposed, so that a run of rows is
// consecutive, and padded, so that the stores that transpose it spread over the banks.
struct alignas(16) Tiles {
  float a[DEPTH][TILE_M + 4], b[DEPTH][TILE_N];

  __device__ void store(const PatchOfA& from_a, const PatchOfB& from_b) {
#pragma unroll
    for (int i = 0; i < from_a.COUNT; ++i) {
      for (int j = 0; j < PACK; ++j) a[from_a.column(i) + j][from_a.row(i)] = from_a.element(i, j);
    }
#pragma unroll
    for (int i = 0; i < from_b.COUNT; ++i) {
      for (int j = 0; j < PACK; ++j) b[from_b.row(i)][from_b.column(i) + j] = from_b.element(i, j);
    }
  }
};

// This thread's operands for one value of k.
struct alignas(16) Slice {
  float a[OWN_M], b[OWN_N];

  __device__ void read(const Tiles& tiles, int slice) {
#pragma unroll
    for (int i = 0; i < OWN_M; i += 4) (float4&)a[i] = (const float4&)tiles.a[slice][own_row(i)];
#pragma unroll
    for (int j = 0; j < OWN_N; j += 4) (float4&)b[j] = (const float4&)tiles.b[slice][own_column(j)];
  }
};

struct Sums {
  float values[OWN_M][OWN_N] = {};

  // Down one column and up the next, so that each multiply-add shares an operand with the one
  // before it, and need not read that from the registers again.
  __device__ void add(const Slice& slice) {
#pragma unroll
    for (int j = 0; j < OWN_N; ++j) {
#pragma unroll
      for (int step = 0; step < OWN_M; ++step) {
        const int i = j % 2 ? OWN_M - 1 - step : step;
        values[i][j] += slice.a[i] * slice.b[j];
      }
    }
  }

  // An element at a time. Wide stores would tie the sums to consecutive registers, whose banks
  // then conflict with the operands' in the main loop.
  __device__ void write(T* c, int m, int n, int top, int left) const {
#pragma unroll
    for (int i = 0; i < OWN_M; ++i) {
#pragma unroll
      for (int j = 0; j < OWN_N; ++j) {
        const int row = top + own_row(i), column = left + own_column(j);
        if (row < m && column < n) c[row * n + column] = T(values[i][j]);
      }
    }
  }
};
