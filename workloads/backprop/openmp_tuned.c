// The simple kernel reads w1 twice a step: for the hidden units' sums, and to update it. Here one
// pass over w1, called a sweep, does both. Sweep s applies the update of step s − 1 and, while the
// new weights are still in registers, multiplies them by the row of step s. So each weight and each
// previous change is read and written once a step.
//
// A thread owns the same rows of w1 through the whole training, so they stay in its cache if they
// fit. A vector's lanes are neighbouring hidden units. Between sweeps, one thread adds up the
// threads' sums and computes the output layer.
//
// The host defines:
//   H       hidden units
//   BLOCK   rows of w1 that are summed in float32, before their sums are added in float64
//   UNROLL  rows of w1 that are taken together, so that they load and store the sums only once

#include <omp.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "parts/output.h"

// Inlining makes a separate loop for each set of constant arguments, with no branch left in it.
#define INLINE static inline __attribute__((always_inline))

// What one thread's sweep works on. The weights and changes start after the bias.
typedef struct {
  const float *previous_row, *row, *deltas, *start;
  float *weights, *changes, *sums;
  float momentum;
} Sweep;

// Takes `height` rows of w1 through a sweep. Sweep 0 has no update to apply and stores nothing, so
// sweeps 0 and 1 read the starting weights, and take the previous changes as 0. The final sweep
// only applies the final update.
INLINE void sweep_rows(const Sweep* s, size_t top, int height, int step, bool final) {
  const float *start = s->start + top * H, *deltas = s->deltas, momentum = s->momentum;
  float *weights = s->weights + top * H, *changes = s->changes + top * H, *sums = s->sums;
  float previous_x[UNROLL], x[UNROLL];
  for (int i = 0; i < height; ++i) previous_x[i] = s->previous_row[top + i], x[i] = s->row[top + i];
#pragma omp simd
  for (int j = 0; j < H; ++j) {
    const float delta = deltas[j];
    float sum = sums[j];
    for (int i = 0; i < height; ++i) {
      float weight = (step > 1 ? weights : start)[i * H + j];
      if (step > 0) {
        float change = previous_x[i] * delta;
        if (step > 1) change += momentum * changes[i * H + j];
        if (!final) changes[i * H + j] = change;
        weights[i * H + j] = weight += change;
      }
      sum += x[i] * weight;
    }
    if (!final) sums[j] = sum;
  }
}

INLINE void sweep_block(const Sweep* s, size_t top, size_t stop, int step, bool final) {
  for (; top + UNROLL <= stop; top += UNROLL) sweep_rows(s, top, UNROLL, step, final);
  for (; top < stop; ++top) sweep_rows(s, top, 1, step, final);
}

// One thread's part of a sweep, whose sums it leaves in `totals`. Odd sweeps take the blocks
// backwards, so that each sweep starts on the weights that the previous one has left in the cache.
static void sweep(const Sweep s, double* totals, size_t first, size_t stop, int step, bool final) {
  const size_t blocks = (stop - first + BLOCK - 1) / BLOCK;
  memset(totals, 0, H * sizeof(double));
  for (size_t turn = 0; turn < blocks; ++turn) {
    const size_t top = first + (step % 2 ? blocks - 1 - turn : turn) * BLOCK;
    const size_t end = top + BLOCK < stop ? top + BLOCK : stop;
    memset(s.sums, 0, H * sizeof(float));
    if (step == 0) {
      sweep_block(&s, top, end, 0, false);
    } else if (step == 1) {
      final ? sweep_block(&s, top, end, 1, true) : sweep_block(&s, top, end, 1, false);
    } else {
      final ? sweep_block(&s, top, end, 2, true) : sweep_block(&s, top, end, 2, false);
    }
    for (int j = 0; j < H; ++j) totals[j] += s.sums[j];
  }
}

// Each thread has a row of `sums` and one of `totals`, `pitch` long so that no two threads write to
// the same cache line. Row 0 of w1 is the bias, which is updated along with the output layer.
void train(const float* rows, const float* targets, const float* start1, const float* start2,
           float* w1, float* w2, float* last_output, float* change1, float* change2, float* units,
           float* sums, double* totals, float rate, float momentum, int count, size_t n, int steps,
           size_t pitch, int threads) {
  memcpy(w1, start1, H * sizeof(float));
  memcpy(w2, start2, (H + 1) * sizeof(float));
  memset(change1, 0, H * sizeof(float));
  memset(change2, 0, (H + 1) * sizeof(float));
#pragma omp parallel num_threads(threads)
  {
    const size_t thread = omp_get_thread_num(), team = omp_get_num_threads();
    const size_t first = n * thread / team, stop = n * (thread + 1) / team;
    Sweep s = {rows, rows, units, start1 + H, w1 + H, change1 + H, sums + thread * pitch, momentum};
    for (int step = 0;; ++step) {
      s.previous_row = s.row;
      s.row = rows + step % count * n;
      sweep(s, totals + thread * pitch, first, stop, step, step == steps);
      if (step == steps) break;
#pragma omp barrier
#pragma omp single
      {
        for (size_t other = 1; other < team; ++other) {
          for (int j = 0; j < H; ++j) totals[j] += totals[other * pitch + j];
        }
        for (int j = 0; j < H; ++j) units[j] = w1[j] + totals[j];
        *last_output = output_layer(units, w2, change2, targets[step % count], rate, momentum, H);
        for (int j = 0; j < H; ++j) {
          change1[j] = units[j] + momentum * change1[j];
          w1[j] += change1[j];
        }
      }
    }
  }
}
