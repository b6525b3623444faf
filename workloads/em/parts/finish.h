// The finish of a step, with a component for each thread, in float64. D, K and FULL are constants.
//
// A row of a mixture is a weight, a mean and a covariance; of `sums`, a count and moments about
// that mean; and of `model`, a log constant, the mean and the inverse of the covariance's root.
#include <math.h>
#include <stddef.h>

enum { WIDTH = 1 + D + (FULL ? D * D : D), MEAN = 1, MATRIX = 1 + D };

static inline ptrdiff_t cell(ptrdiff_t i, ptrdiff_t j) { return MATRIX + (FULL ? i * D + j : i); }

static void refit(float* row, const double* sums, double rows, double reg, double least_reg,
                  double least_count) {
  const double count = sums[0] + least_count;
  row[0] = count / rows;
  for (int i = 0; i < D; ++i) {
    const double shift = sums[MEAN + i] / count;
    row[MEAN + i] += shift;
    for (int j = FULL ? 0 : i; j <= i; ++j) {
      const double second = sums[cell(i, j)] / count;
      double value = second - shift * sums[MEAN + j] / count;
      if (i == j) value = fabs(value) + fmax(reg, least_reg * second);
      row[cell(i, j)] = row[cell(j, i)] = value;
    }
  }
}

// Cholesky's method and forward substitution, a row at a time. `work` holds the root below its
// diagonal, and the root's inverse, transposed, on and above it.
static void factor(const float* row, float* model, double* work, double least_pivot) {
  double constant = log(row[0]) - D * 0.9189385332046727;  // ln(2π)/2 for each column.
  for (int i = 0; i < D; ++i) {
    const int first = FULL ? 0 : i;
    double pivot = row[cell(i, i)];
    for (int j = first; j < i; ++j) {
      double value = row[cell(i, j)];
      for (int l = 0; l < j; ++l) value -= work[cell(i, l)] * work[cell(j, l)];
      work[cell(i, j)] = value *= work[cell(j, j)];
      pivot -= value * value;
    }
    const double scale = 1 / sqrt(fmax(fabs(pivot), least_pivot * row[cell(i, i)]));
    for (int j = first; j <= i; ++j) {
      double value = i == j;
      for (int l = j; l < i; ++l) value -= work[cell(i, l)] * work[cell(j, l)];
      model[cell(i, j)] = work[cell(j, i)] = value * scale;
    }
    model[MEAN + i] = row[MEAN + i];
    constant += log(scale);
  }
  model[0] = constant;
}

void finish(const float* start, float* mixture, float* previous, float* model, double* sums,
            int threads, int step, double rows, double reg, double least_reg, double least_count,
            double least_pivot) {
#pragma omp parallel for num_threads(threads)
  for (ptrdiff_t c = 0; c < K; ++c) {
    const ptrdiff_t row = c * WIDTH;
    for (ptrdiff_t at = row; at < row + WIDTH; ++at) {
      previous[at] = mixture[at] = step ? mixture[at] : start[at];
    }
    if (step) refit(mixture + row, sums + row, rows, reg, least_reg, least_count);
    factor(mixture + row, model + row, sums + row, least_pivot);
    for (ptrdiff_t at = row; at < row + WIDTH; ++at) sums[at] = 0;
  }
}
