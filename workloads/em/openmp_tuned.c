// A thread takes a run of points, BLOCK at a time. It transposes a block so that each vector lane
// holds one point, and does E and then M on it while it is in cache: the shares never reach memory.
// Both work from each point's difference from each mean. A block's moments are summed in float32
// registers, and then added to float64 sums of the thread's own.
#include <omp.h>
#include <stdint.h>

#include "parts/finish.h"
#include "parts/vectors.h"

// The vectors in a row of a block's columns or shares. One is spare, since rows that were a power
// of two apart would evict each other from the cache.
enum { PITCH = BLOCK / LANES + 1 };

#if FULL
#include "parts/full.h"
#else
#include "parts/diagonal.h"
#endif

// Shares are multiplied by this, so that the least of them times a difference is not subnormal.
static const float LIFT = 0x1p16f;
static const float LOG2_E = 1.44269504f;

// Sets the lanes of a row that lie beyond the last point.
static void pad(Floats* row, int count, int vectors, float value) {
  for (int p = count; p < vectors * LANES; ++p) row[p / LANES][p % LANES] = value;
}

static void transpose(const float* restrict points, int count, float* restrict columns) {
  for (ptrdiff_t p = 0; p < count; ++p) {
    for (ptrdiff_t j = 0; j < D; ++j) columns[j * PITCH * LANES + p] = points[p * D + j];
  }
}

// Shares out STRIP vectors of points. A point's likelihood is its total times 2 to its top score.
static inline void expect(const Floats* strip, const float* model, Floats* shares, Floats* tops,
                          Floats* totals) {
  Floats top[STRIP], total[STRIP] = {0};
  UNROLLED for (int v = 0; v < STRIP; ++v) top[v] = (Floats){0} - 3e38f;
  for (ptrdiff_t c = 0; c < K; ++c) {
    Floats distances[STRIP] = {0};
    measure(strip, model + c * WIDTH, distances);
    UNROLLED for (int v = 0; v < STRIP; ++v) {
      const Floats score = LOG2_E * model[c * WIDTH] - LOG2_E / 2 * distances[v];
      shares[c * PITCH + v] = score;
      top[v] = greater(top[v], score);
    }
  }
  for (ptrdiff_t c = 0; c < K; ++c) {
    UNROLLED for (int v = 0; v < STRIP; ++v) {
      total[v] += shares[c * PITCH + v] = power_of_two(shares[c * PITCH + v] - top[v]);
    }
  }
  UNROLLED for (int v = 0; v < STRIP; ++v) {
    const Floats scale = LIFT / total[v];
    for (ptrdiff_t c = 0; c < K; ++c) shares[c * PITCH + v] *= scale;
    tops[v] = top[v], totals[v] = total[v];
  }
}

// One logarithm serves a whole block: the totals' exponents are added, and their mantissas are
// multiplied. Each of those is below 2, so a double holds the product of 1,024.
static double log_likelihood_of(const float* tops, const float* totals, int count) {
  double exponent = 0, product = 1;
#pragma omp simd reduction(+ : exponent) reduction(* : product)
  for (int p = 0; p < count; ++p) {
    int32_t bits;
    float mantissa;
    __builtin_memcpy(&bits, totals + p, sizeof bits);
    exponent += (double)tops[p] + ((bits >> 23) - 127);
    bits = (bits & 0x7fffff) | 127 << 23;
    __builtin_memcpy(&mantissa, &bits, sizeof bits);
    product *= mantissa;
  }
  return exponent * log(2) + log(product);
}

// Returns the sum of the points' log-likelihoods, and if `moments` is set, adds theirs to `sums`.
// Each thread has `stride` doubles of `own`, for a block's columns and shares and then its sums.
double accumulate(const float* points, const float* model, double* sums, double* own,
                  ptrdiff_t stride, int threads, int moments, int n) {
  const ptrdiff_t cells = moments ? K * WIDTH : 0, offset = (ptrdiff_t)(D + K) * PITCH * LANES / 2;
  double log_likelihood = 0;
  own += -(uintptr_t)own % 64 / sizeof(double);  // To the start of a cache line.
#pragma omp parallel num_threads(threads) reduction(+ : log_likelihood)
  {
    const ptrdiff_t thread = omp_get_thread_num(), team = omp_get_num_threads();
    const ptrdiff_t start = n * thread / team, stop = n * (thread + 1) / team;
    Floats *columns = (Floats*)(own + thread * stride), *shares = columns + (ptrdiff_t)D * PITCH;
    double* own_sums = own + thread * stride + offset;
    for (ptrdiff_t at = 0; at < cells; ++at) own_sums[at] = 0;

    for (ptrdiff_t first = start; first < stop; first += BLOCK) {
      const int count = stop - first < BLOCK ? stop - first : BLOCK;
      const int vectors = (count + STRIP * LANES - 1) / (STRIP * LANES) * STRIP;
      _Alignas(Floats) float tops[BLOCK], totals[BLOCK];
      transpose(points + first * D, count, (float*)columns);
      // Spare lanes repeat the first point, and afterwards lose their shares.
      for (ptrdiff_t j = 0; j < D; ++j)
        pad(columns + j * PITCH, count, vectors, points[first * D + j]);
      for (int v = 0; v < vectors; v += STRIP) {
        // Ask for the next block a strip at a time, so that it arrives behind the arithmetic.
        const ptrdiff_t next = first + BLOCK + v * LANES;
        for (ptrdiff_t at = 0; next + STRIP * LANES <= stop && at < STRIP * LANES * D; at += 16) {
          __builtin_prefetch(points + next * D + at, 0, 2);
        }
        expect(columns + v, model, shares + v, (Floats*)tops + v, (Floats*)totals + v);
      }
      log_likelihood += log_likelihood_of(tops, totals, count);
      for (ptrdiff_t c = 0; c < K; ++c) pad(shares + c * PITCH, count, vectors, 0);
      if (moments) maximise(columns, shares, vectors, model, own_sums);
    }

#pragma omp barrier
#pragma omp for schedule(static) nowait
    for (ptrdiff_t at = 0; at < cells; ++at) {
      double total = 0;
      for (ptrdiff_t other = 0; other < team; ++other) total += own[other * stride + offset + at];
      sums[at] += total / LIFT;
    }
  }
  return log_likelihood;
}
