// Three parts a step: the hidden units' sums, the output layer, and the update of w1. The threads
// share the rows of w1. Row 0 of each layer's weights is its bias, whose input is always 1.

#include "parts/output.h"

// The most units in one reduction, which puts a copy of their sums on every thread's stack.
enum { MOST_UNITS = 4096 };

static void begin(const float* start, float* weights, float* changes, int count) {
#pragma omp parallel for
  for (int i = 0; i < count; ++i) {
    weights[i] = start[i];
    changes[i] = 0;
  }
}

static void forward(const float* row, const float* w1, float* units, int n, int h) {
  for (int first = 0; first < h; first += MOST_UNITS) {
    const int width = h - first < MOST_UNITS ? h - first : MOST_UNITS;
    float* sums = units + first;
    for (int j = 0; j < width; ++j) sums[j] = w1[first + j];
#pragma omp parallel for reduction(+ : sums[ : width])
    for (int i = 1; i <= n; ++i) {
      for (int j = 0; j < width; ++j) sums[j] += row[i - 1] * w1[i * h + first + j];
    }
  }
}

static void update(const float* row, const float* deltas, float* w1, float* change1, float momentum,
                   int n, int h) {
#pragma omp parallel for
  for (int i = 0; i <= n; ++i) {
    const float x = i ? row[i - 1] : 1;
    for (int j = 0; j < h; ++j) {
      change1[i * h + j] = x * deltas[j] + momentum * change1[i * h + j];
      w1[i * h + j] += change1[i * h + j];
    }
  }
}

void train(const float* rows, const float* targets, const float* start1, const float* start2,
           float* w1, float* w2, float* last_output, float* change1, float* change2, float* units,
           float rate, float momentum, int count, int n, int h, int steps) {
  begin(start1, w1, change1, (n + 1) * h);
  begin(start2, w2, change2, h + 1);
  for (int step = 0; step < steps; ++step) {
    const float* row = rows + step % count * n;
    forward(row, w1, units, n, h);
    *last_output = output_layer(units, w2, change2, targets[step % count], rate, momentum, h);
    update(row, units, w1, change1, momentum, n, h);
  }
}
