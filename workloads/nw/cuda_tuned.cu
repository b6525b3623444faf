#include "parts/pair.cuh"

constexpr unsigned ALL = 0xFFFFFFFF;
constexpr int STEPS = UNROLL;  // A pragma does not expand macros.

template <int COUNT>
struct alignas(COUNT < 4 ? 4 * COUNT : 16) Words {
  int word[COUNT];
};
using Weights = Words<COLUMNS / PACK>;
using Moves = Words<COLUMNS / 4>;

extern "C" __global__ void clear(long long* edges, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) edges[i] = 0;
}

// Every letter's weights against a lane's columns, so that a step needs one look-up, in the lane's
// own banks. The letter after the last stands for the rows beyond the ends.
__device__ void build_profile(Weights (*profile)[32], const unsigned char* second, int cols,
                              const int* matrix, int gap) {
  int others[COLUMNS];
#pragma unroll
  for (int c = 0; c < COLUMNS; c++) others[c] = c < cols ? second[c] : -1;
#pragma unroll 4
  for (int letter = 0; letter < LETTERS; letter++) {
    Weights weights = {};
#pragma unroll
    for (int c = 0; c < COLUMNS; c++) {
      int score = others[c] < 0 ? -2 * gap : matrix[letter * LETTERS + others[c]];
      unsigned weight = max(score + 2 * gap, -1);
      weights.word[c / PACK] |= PACK == 4 ? (weight & 255) << c % 4 * 8 : weight;
    }
    profile[letter][threadIdx.x] = weights;
  }
  profile[LETTERS][threadIdx.x] = {};
}

// One row of a lane's cells, in two instructions each: a dot product with a unit vector picks a
// packed weight and adds it, and Hopper has a maximum of three.
__device__ Moves advance(int (&cells)[COLUMNS], int northwest, int west, Weights weights) {
  Moves moves = {};
#pragma unroll
  for (int c = 0; c < COLUMNS; c++) {
    int word = weights.word[c / PACK];
    int diagonal = PACK == 4 ? __dp4a(word, 1 << c % 4 * 8, northwest) : northwest + word;
    northwest = cells[c];
    cells[c] = __vimax3_s32(diagonal, northwest, west);
    moves.word[c / 4] += move_of(cells[c], diagonal, west) << c % 4 * 8;
    west = cells[c];
  }
  return moves;
}

// A block is one warp, and owns a strip. A lane keeps COLUMNS cells in registers, and runs a row
// behind its west neighbour, whose last cell comes by a shuffle. Memory is touched every 32 rows.
extern "C" __global__ void __launch_bounds__(32)
    sweep(const unsigned char* __restrict__ residues, const int* __restrict__ pairs,
          const int* __restrict__ matrix, int* queue, volatile long long* edges, int* scores,
          int* __restrict__ moves, int count, int gap) {
  __shared__ Weights profile[LETTERS + 1][32];
  __shared__ int letters[64];  // Of the 32 rows before `top`, and the 32 from it.
  int lane = threadIdx.x, strip = 0;
  int pair = __shfl_sync(ALL, lane == 0 ? atomicAdd(queue, 1) : 0, 0);
  if (pair >= count) {
    const int* entry = queue + 2 * (pair - count + 1);
    pair = entry[0], strip = entry[1];
  }
  Pair p = pair_at(pairs, pair);
  int col = (32 * strip + lane) * COLUMNS;
  bool last = 32 * (strip + 1) * COLUMNS >= p.cols;
  auto letter_at = [&](int row) { return row < p.rows ? residues[p.first + row] : LETTERS; };
  auto edge_at = [&](int row) {
    return strip > 0 && row < p.rows ? edges[p.first + row] : (long long)strip << 32;
  };
  int earlier = LETTERS, letter = letter_at(lane), cells[COLUMNS] = {}, northwest = 0;
  build_profile(profile, residues + p.second + col, p.cols - col, matrix, gap);
  long long edge = edge_at(lane);
  for (int top = 0; top < p.rows + 32; top += 32) {
    while (__any_sync(ALL, edge >> 32 != strip)) edge = edge_at(top + lane);
    // The belt moves towards lane 0, which takes the west edge off it and puts the east edge on.
    int belt = edge;
    __syncwarp();
    letters[lane] = earlier;
    letters[32 + lane] = earlier = letter;
    __syncwarp();
    letter = letter_at(top + 32 + lane), edge = edge_at(top + 32 + lane);
#pragma unroll STEPS
    for (int step = 0; step < 32; step++) {
      int passed = __shfl_sync(ALL, cells[COLUMNS - 1], lane - 1), west = lane ? passed : belt;
      belt = __shfl_sync(ALL, lane ? belt : passed, lane + 1);
      Moves made = advance(cells, northwest, west, profile[letters[32 + step - lane]][lane]);
      northwest = west;
      unsigned row = top + step - lane;
      if (TRACEBACK && row < p.rows && col < p.cols)
        *(Moves*)(moves + (p.moves + row * p.pitch + col) / 4) = made;
    }
    unsigned row = top - 32 + lane;
    if (!last && row < p.rows) edges[p.first + row] = (long long)(strip + 1) << 32 | belt;
  }
  if (last && lane == 31) scores[pair] = cells[COLUMNS - 1] - gap * (p.rows + p.cols);
}
