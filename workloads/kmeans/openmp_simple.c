// The threads share out the points to label them. Then they share out slabs of rows, and add each
// slab to sums that no other thread touches, so no atomics are needed. The sums are doubles, since
// a float stops growing long before a million points are added. D, the number of columns, is a
// constant.
#include <math.h>
#include <stddef.h>

static float distance(const float* point, const float* centre) {
  float sum = 0;
  for (int j = 0; j < D; ++j) sum += (point[j] - centre[j]) * (point[j] - centre[j]);
  return sum;
}

// Returns whether any label changed.
int label(const float* points, const float* centres, int* labels, int n, int k) {
  int changed = 0;
#pragma omp parallel for reduction(| : changed)
  for (ptrdiff_t i = 0; i < n; ++i) {
    int best = 0;
    float least = INFINITY;
    for (int c = 0; c < k; ++c) {
      const float squared = distance(points + i * D, centres + c * D);
      if (squared < least) {
        least = squared;
        best = c;
      }
    }
    changed |= labels[i] != best;
    labels[i] = best;
  }
  return changed;
}

// Column D counts the points.
void accumulate(const float* points, const int* labels, double* sums, int slabs, int n, int k) {
  const ptrdiff_t rows = (n + slabs - 1) / slabs;
#pragma omp parallel for
  for (int slab = 0; slab < slabs; ++slab) {
    for (ptrdiff_t i = slab * rows; i < (slab + 1) * rows && i < n; ++i) {
      double* sum = sums + (slab * k + labels[i]) * (D + 1);
      for (int j = 0; j < D; ++j) sum[j] += points[i * D + j];
      sum[D] += 1;
    }
  }
}

// Adds up each sum over all slabs, and clears it for the next pass.
void merge(double* sums, double* totals, int slabs, int k) {
  const int cells = k * (D + 1);
#pragma omp parallel for
  for (int at = 0; at < cells; ++at) {
    double total = 0;
    for (int slab = 0; slab < slabs; ++slab) {
      total += sums[slab * cells + at];
      sums[slab * cells + at] = 0;
    }
    totals[at] = total;
  }
}

void update(float* centres, float* chosen_by, int* sizes, const double* totals, int k) {
#pragma omp parallel for
  for (int c = 0; c < k; ++c) {
    const double count = totals[c * (D + 1) + D];
    for (int j = 0; j < D; ++j) {
      chosen_by[c * D + j] = centres[c * D + j];
      if (count > 0) centres[c * D + j] = totals[c * (D + 1) + j] / count;
    }
    sizes[c] = count;
  }
}

double measure(const float* points, const float* centres, const int* labels, int n) {
  double inertia = 0;
#pragma omp parallel for reduction(+ : inertia)
  for (ptrdiff_t i = 0; i < n; ++i) inertia += distance(points + i * D, centres + labels[i] * D);
  return inertia;
}
