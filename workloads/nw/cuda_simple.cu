#include "parts/pair.cuh"

// A thread per cell of one anti-diagonal, with `span` threads for each pair. Its three neighbours
// are on the two anti-diagonals before, which earlier launches finished.
extern "C" __global__ void fill(const unsigned char* residues, const int* pairs, const int* matrix,
                                const int* older, const int* last, int* next, int* scores,
                                unsigned char* moves, int count, int gap, int number, int span) {
  int thread = blockIdx.x * blockDim.x + threadIdx.x, pair = thread / span;
  if (pair >= count) return;
  Pair p = pair_at(pairs, pair);
  int row = max(number - p.cols, 0) + thread % span, col = number - row;
  if (row > p.rows || col < 0) return;
  int at = p.first + pair + row, best = -gap * number;
  if (row > 0 && col > 0) {
    int score = matrix[residues[p.first + row - 1] * LETTERS + residues[p.second + col - 1]];
    int diagonal = older[at - 1] + score, west = last[at] - gap, north = last[at - 1] - gap;
    best = max(diagonal, max(west, north));
    if (TRACEBACK) moves[p.moves + (row - 1) * p.pitch + col - 1] = move_of(best, diagonal, west);
  }
  next[at] = best;
  if (row == p.rows && col == p.cols) scores[pair] = best;
}
