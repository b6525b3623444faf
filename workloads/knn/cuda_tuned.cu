// Two steps, explained in groups.py: `skim` finds each query's least distance in each group of
// references, and `settle` selects from the few groups that can hold a neighbour. The host defines
// D (columns), K (neighbours) and the other constants that are not set here.

constexpr unsigned ALL_LANES = ~0u;
constexpr float LIMIT = 0x1p15f;  // Coordinates are clamped to this before they become float16.

__device__ float infinity() { return __int_as_float(0x7f800000); }

// A row is read in pieces of 1, 2 or 4 floats: the widest load that every row is aligned for. A
// team of LANES neighbouring lanes shares a row, so that long rows are read coalesced.
constexpr int PIECE = D % 4 == 0 ? 4 : D % 2 == 0 ? 2 : 1, PIECES = D / PIECE;
constexpr int LANES = PIECES < 4 ? 1 : PIECES < 8 ? 4 : PIECES < 64 ? 8 : 32;
// Rows that a lane loads before it uses any, to hide the latency of memory.
constexpr int AHEAD = PIECES == 1 || PIECES == LANES ? 8 : 4;
struct alignas(4 * PIECE) Piece {
  float at[PIECE];
};

// Adds to sums[q][u] the squared distance from query_ids[q] to rows[u]. Each lane of a team sums
// its own pieces, and shuffles then give all of them the total. Every row is summed in the same
// order, so equal rows get equal distances.
template <int QUERIES>
__device__ void measure(const float* __restrict__ references, const int (&rows)[AHEAD],
                        const float* __restrict__ queries, const int (&query_ids)[QUERIES],
                        float (&sums)[QUERIES][AHEAD]) {
#pragma unroll(QUERIES > 1 && LANES > 1 ? 1 : 4)
  for (int start = 0; start < PIECES; start += LANES) {
    const int p = start + threadIdx.x % LANES;
    if (PIECES % LANES && p >= PIECES) break;
    Piece pieces[AHEAD];
    for (int u = 0; u < AHEAD; ++u) pieces[u] = ((const Piece*)references)[rows[u] * PIECES + p];
#pragma unroll
    for (int q = 0; q < QUERIES; ++q) {
      const Piece query = ((const Piece*)queries)[query_ids[q] * PIECES + p];
#pragma unroll
      for (int i = 0; i < AHEAD * PIECE; ++i) {
        const float gap = pieces[i / PIECE].at[i % PIECE] - query.at[i % PIECE];
        sums[q][i / PIECE] = fmaf(gap, gap, sums[q][i / PIECE]);
      }
    }
  }
#pragma unroll
  for (int i = 0; i < QUERIES * AHEAD; ++i) {
    float& sum = sums[i / AHEAD][i % AHEAD];
    for (int step = 1; step < LANES; step *= 2) sum += __shfl_xor_sync(ALL_LANES, sum, step);
  }
}

#include "parts/settle.cuh"
#if PRODUCT
#include "parts/product.cuh"
#else
// Skimming for few queries, where reading the references is the cost. A warp owns one group and
// SHARING queries. It reads the group once, with many coalesced loads in flight, and keeps a
// running minimum for each query in registers, so it needs neither shared memory nor a barrier.
extern "C" __global__ void __launch_bounds__(256)
    skim_direct(const float* __restrict__ references, const float* __restrict__ queries,
                float* minima, int top, int count, int n, int shift, int pitch) {
  const int group = blockIdx.y * 8 + threadIdx.x / 32, lane = threadIdx.x % 32;
  const int last = min((group + 1) << shift, n) - 1;
  int query_ids[SHARING];
  float least[SHARING];
  for (int q = 0; q < SHARING; ++q) {
    query_ids[q] = top + min(blockIdx.x * SHARING + q, count - 1);
    least[q] = infinity();
  }
  for (int start = group << shift; start <= last; start += 32 / LANES * AHEAD) {
    int rows[AHEAD];
    float sums[SHARING][AHEAD] = {};
    for (int u = 0; u < AHEAD; ++u) rows[u] = min(start + (32 * u + lane) / LANES, last);
    measure(references, rows, queries, query_ids, sums);
    for (int q = 0; q < SHARING; ++q) {
      for (int u = 0; u < AHEAD; ++u) least[q] = fminf(least[q], sums[q][u]);
    }
  }
#pragma unroll
  for (int q = 0; q < SHARING; ++q) {
    for (int step = LANES; step < 32; step *= 2)
      least[q] = fminf(least[q], __shfl_xor_sync(ALL_LANES, least[q], step));
    if (lane == 0) minima[(query_ids[q] - top) * pitch + group] = least[q];
  }
}
#endif
