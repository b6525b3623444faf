// Where a pair's two sequences start, their lengths, and where its rows of moves are.
struct Pair {
  int first, rows, second, cols, moves, pitch;
};

__device__ Pair pair_at(const int* pairs, int pair) {
  const int* p = pairs + 5 * pair;
  return {p[0], p[1], p[2], p[3], p[4], (p[3] + 15) & -16};
}

// Diagonal, west or north.
__device__ int move_of(int best, int diagonal, int west) {
  return best == diagonal ? 0 : best == west ? 1 : 2;
}
