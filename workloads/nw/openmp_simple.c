// A cell's three neighbours are on the two anti-diagonals before its own, so the cells of one
// anti-diagonal are independent. With enough pairs, a thread takes whole pairs. With only a few,
// the threads share each anti-diagonal, and meet at its end.
#include <omp.h>

#include "parts/pair.h"

enum { WORTH_SHARING = 1024 };  // Cells. Fewer take less time than starting the threads does.

typedef struct {
  const uint8_t *first, *second;
  const int* matrix;
  int *older, *last, *next;  // Three anti-diagonals, indexed by row.
  uint8_t* moves;
  int pitch, gap;
} Table;

static inline void cell(Table t, int row, int col) {
  const int diagonal = t.older[row - 1] + t.matrix[t.first[row - 1] * LETTERS + t.second[col - 1]];
  const int west = t.last[row] - t.gap, north = t.last[row - 1] - t.gap;
  const int best = t.next[row] = max(diagonal, max(west, north));
  if (TRACEBACK)
    t.moves[(row - 1) * t.pitch + col - 1] = best == diagonal ? DIAGONAL
                                             : best == west   ? WEST
                                                              : NORTH;
}

static int align(const uint8_t* residues, Pair p, const int* matrix, int* diagonals, uint8_t* moves,
                 int gap, int share) {
  int *older = diagonals, *last = older + p.rows + 1, *next = last + p.rows + 1;
  for (int number = 0; number <= p.rows + p.cols; ++number) {
    const Table t = {residues + p.first,
                     residues + p.second,
                     matrix,
                     older,
                     last,
                     next,
                     moves + p.moves,
                     p.pitch,
                     gap};
    next[0] = next[min(number, p.rows)] = -gap * number;  // The borders.
    const int top = max(1, number - p.cols), end = min(p.rows + 1, number);
    if (share && end - top >= WORTH_SHARING) {
#pragma omp parallel for firstprivate(t)
      for (int row = top; row < end; ++row) cell(t, row, number - row);
    } else {
      for (int row = top; row < end; ++row) cell(t, row, number - row);
    }
    older = t.last, last = t.next, next = t.older;
  }
  return last[p.rows];
}

void fill(const uint8_t* residues, const int* pairs, const int* matrix, int* diagonals, int* scores,
          uint8_t* moves, int count, int gap) {
  if (count < omp_get_max_threads()) {
    for (int pair = 0; pair < count; ++pair)
      scores[pair] = align(residues, pair_at(pairs, pair), matrix, diagonals, moves, gap, 1);
    return;
  }
#pragma omp parallel for schedule(dynamic)
  for (int pair = 0; pair < count; ++pair) {
    const Pair p = pair_at(pairs, pair);
    scores[pair] = align(residues, p, matrix, diagonals + 3 * (p.first + pair), moves, gap, 0);
  }
}
