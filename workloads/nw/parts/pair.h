#include <stdint.h>

enum { DIAGONAL, WEST, NORTH };

// Where a pair's two sequences start, their lengths, and where its rows of moves are.
typedef struct {
  int first, rows, second, cols, moves, pitch;
} Pair;

static inline Pair pair_at(const int* pairs, int64_t pair) {
  const int* p = pairs + 5 * pair;
  return (Pair){p[0], p[1], p[2], p[3], p[4], (p[3] + 15) & -16};
}

static inline int min(int a, int b) { return a < b ? a : b; }
static inline int max(int a, int b) { return a > b ? a : b; }
