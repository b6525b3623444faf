// In E the threads share out the points, and in M each sum of each slab of rows. The sums are
// doubles, since a float stops growing long before a million points are added.
#include "parts/finish.h"

static float log_density(const float* point, const float* row) {
  float distance = 0;
  for (int i = 0; i < D; ++i) {
    float whitened = 0;
    for (int j = FULL ? 0 : i; j <= i; ++j) {
      whitened += row[cell(i, j)] * (point[j] - row[MEAN + j]);
    }
    distance = fmaf(whitened, whitened, distance);
  }
  return row[0] - distance / 2;
}

// Returns the sum of the points' log-likelihoods.
double expect(const float* points, const float* model, float* shares, int n) {
  double log_likelihood = 0;
#pragma omp parallel for reduction(+ : log_likelihood)
  for (ptrdiff_t p = 0; p < n; ++p) {
    float* own = shares + p * K;
    float top = -3e38f, total = 0;
    for (int c = 0; c < K; ++c) {
      own[c] = log_density(points + p * D, model + c * WIDTH);
      if (own[c] > top) top = own[c];
    }
    for (int c = 0; c < K; ++c) {
      own[c] = expf(own[c] - top);
      total += own[c];
    }
    for (int c = 0; c < K; ++c) own[c] /= total;
    log_likelihood += top + logf(total);
  }
  return log_likelihood;
}

void maximise(const float* points, const float* model, const float* shares, double* sums, int slab,
              int n) {
#pragma omp parallel for collapse(2)
  for (ptrdiff_t first = 0; first < n; first += slab) {
    for (int at = 0; at < K * WIDTH; ++at) {
      const int c = at / WIDTH, m = at % WIDTH - MATRIX;
      // The columns that this sum multiplies, with -1 for none.
      const int i = m < 0 ? m + D : FULL ? m / D : m, j = m < 0 ? -1 : m % D;
      if (j > i) continue;
      const float* mean = model + c * WIDTH + MEAN;
      double total = 0;
      for (ptrdiff_t p = first; p < first + slab && p < n; ++p) {
        float term = shares[p * K + c];
        if (i >= 0) term *= points[p * D + i] - mean[i];
        if (j >= 0) term *= points[p * D + j] - mean[j];
        total += term;
      }
#pragma omp atomic
      sums[at] += total;
    }
  }
}
