// The work is cut into equal tiles along the merge path (see tiles.py), which threads take as they
// become free. A tile writes the rows that end in it. What it sums of a row that goes on into the
// next tile is its carry, and is added at the end, so the result does not depend on the threads.
#include <stdint.h>

enum { SUMS = 4, STEP = 8 };

// The row that has this place on the path, or `rows` if the path ends before it.
static int row_at(const int* starts, int rows, int place) {
  int low = 0, high = rows;
  while (low < high) {
    const int middle = high - (high - low) / 2;
    if (starts[middle] + middle <= place) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

// Ask for the element AHEAD after this one. A core's own prefetcher stops at the end of each page.
#define PREFETCH(p) __builtin_prefetch((const void*)((uintptr_t)(p) + AHEAD * sizeof *(p)))

// Several partial sums, so that an addition need not wait for the one before.
static inline T sum_terms(const int* columns, const T* values, const T* x, int i, int stop) {
  T sums[SUMS] = {0};
  for (; i + STEP <= stop; i += STEP) {
    PREFETCH(columns + i);
    PREFETCH(values + i);
    for (int k = 0; k < STEP; ++k) sums[k % SUMS] += values[i + k] * x[columns[i + k]];
  }
  PREFETCH(columns + i);
  PREFETCH(values + i);
  T rest = 0;
  for (int k = 0; k < STEP - 1 && i + k < stop; ++k) rest += values[i + k] * x[columns[i + k]];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]) + rest;
}

void multiply(const int* starts, const int* columns, const T* values, const T* x, T* y,
              int* last_rows, T* carries, int rows, int tiles, int size) {
#pragma omp parallel for schedule(dynamic) if (tiles > 1)
  for (int tile = 0; tile < tiles; ++tile) {
    const int first = row_at(starts, rows, tile * size);
    const int last = last_rows[tile] = row_at(starts, rows, (tile + 1) * size);
    int i = tile * size - first;
    for (int row = first; row < last; i = starts[++row]) {
      y[row] = sum_terms(columns, values, x, i, starts[row + 1]);
    }
    if (last < rows) carries[tile] = sum_terms(columns, values, x, i, (tile + 1) * size - last);
  }
  for (int tile = 0; tile < tiles - 1; ++tile) y[last_rows[tile]] += carries[tile];
}
