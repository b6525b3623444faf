// A thread takes a run of points, a tile at a time. It transposes the tile so that each vector lane
// holds one point: a centre is then measured against many points at once, with no branch and no
// sum across lanes. While the points are still in cache, it adds them to sums of its own. A pass
// thus reads the points once, in one parallel region.
//
// D is the number of columns, VECTORS the vectors in a tile, and PRODUCT whether to label by
// scores.
#include <float.h>
#include <math.h>
#include <omp.h>
#include <stddef.h>

#include "parts/vectors.h"
#if PRODUCT
#include "parts/product.h"
#endif

enum { TILE = VECTORS * LANES };

// Column j of the tile is VECTORS vectors. Lanes beyond `count` repeat the first point.
static inline void transpose(const float* restrict points, int count, float* restrict tile) {
  if (count == TILE) {
    for (int i = 0; i < TILE; ++i) {
      for (int j = 0; j < D; ++j) tile[j * TILE + i] = points[i * D + j];
    }
  } else {
    for (int i = 0; i < TILE; ++i) {
      for (int j = 0; j < D; ++j) tile[j * TILE + i] = points[(i < count ? i : 0) * D + j];
    }
  }
}

// The vectors' sums are independent, so each one's latency hides behind the others' work.
static inline void label_by_distances(const Floats* tile, const float* centres, int k, Ints* best) {
  Floats least[VECTORS];
  Ints label[VECTORS] = {0}, index = {0};
  for (int v = 0; v < VECTORS; ++v) least[v] = (Floats){0} + INFINITY;
  for (int c = 0; c < k; ++c, index += 1, centres += D) {
    Floats distance[VECTORS] = {0};
#pragma GCC unroll 4
    for (int j = 0; j < D; ++j) {
#pragma GCC unroll 16
      for (int v = 0; v < VECTORS; ++v) {
        const Floats gap = tile[j * VECTORS + v] - centres[j];
        distance[v] += gap * gap;
      }
    }
#pragma GCC unroll 16
    for (int v = 0; v < VECTORS; ++v) {
      label[v] = where_less(distance[v], least[v], index, label[v]);
      least[v] = lesser(least[v], distance[v]);
    }
  }
  for (int v = 0; v < VECTORS; ++v) best[v] = label[v];
}

// Stores a point's label and adds the point to that centre's sums, whose column D counts. Returns
// whether the label changed.
static inline int record(const float* point, int best, int* label, double* sums) {
  double* sum = sums + (ptrdiff_t)best * (D + 1);
  for (int j = 0; j < D; ++j) sum[j] += point[j];
  sum[D] += 1;
  const int changed = *label != best;
  *label = best;
  return changed;
}

// Gathers the rows that their scores left in doubt into one tile, and measures them directly.
static int settle(const float* points, const int* rows, int count, const float* centres, int k,
                  Floats* tile, int* labels, double* sums) {
  for (int i = 0; i < TILE; ++i) {
    const float* point = points + (ptrdiff_t)rows[i < count ? i : 0] * D;
    for (int j = 0; j < D; ++j) ((float*)tile)[j * TILE + i] = point[j];
  }
  _Alignas(Ints) int best[TILE];
  label_by_distances(tile, centres, k, (Ints*)best);
  int changed = 0;
  for (int i = 0; i < count; ++i) {
    changed |= record(points + (ptrdiff_t)rows[i] * D, best[i], labels + rows[i], sums);
  }
  return changed;
}

// Labels the points and adds them to `totals`. Returns whether any label changed. Each thread has
// `stride` doubles of `own`, for its sums and then its tile.
int assign(const float* points, const float* centres, float* origin, float* weights, int* labels,
           double* totals, double* own, ptrdiff_t stride, int threads, int n, int k) {
#if PRODUCT
  weigh(centres, origin, weights, k);
#endif
  const ptrdiff_t cells = (ptrdiff_t)k * (D + 1);
  int changed = 0;
  own = aligned(own);
#pragma omp parallel num_threads(threads) reduction(| : changed)
  {
    double* sums = own + omp_get_thread_num() * stride;
    Floats* tile = aligned(sums + cells);
    int doubtful[TILE], doubts = 0;
    for (ptrdiff_t at = 0; at < cells; ++at) sums[at] = 0;

#pragma omp for schedule(static) nowait
    for (ptrdiff_t first = 0; first < n; first += TILE) {
      const int count = n - first < TILE ? n - first : TILE;
      _Alignas(Ints) int best[TILE];
      transpose(points + first * D, count, (float*)tile);
#if PRODUCT
      label_by_scores(tile, origin, weights, k, (Ints*)best);
#else
      label_by_distances(tile, centres, k, (Ints*)best);
#endif
      for (ptrdiff_t i = first; i < first + count; ++i) {
        // Ask for the next tile's points now, so that they arrive while these are added up.
        if (D >= 8 && i + TILE < n) {
          for (int j = 0; j < D; j += 16) __builtin_prefetch(points + (i + TILE) * D + j, 0, 2);
        }
        if (!PRODUCT || best[i - first] >= 0) {
          changed |= record(points + i * D, best[i - first], labels + i, sums);
          continue;
        }
        doubtful[doubts++] = i;
        if (doubts == TILE) {
          changed |= settle(points, doubtful, doubts, centres, k, tile, labels, sums);
          doubts = 0;
        }
      }
    }
    if (doubts) changed |= settle(points, doubtful, doubts, centres, k, tile, labels, sums);

#pragma omp barrier
    const int team = omp_get_num_threads();
#pragma omp for schedule(static) nowait
    for (ptrdiff_t at = 0; at < cells; ++at) {
      double total = totals[at];
      for (int thread = 0; thread < team; ++thread) total += own[thread * stride + at];
      totals[at] = total;
    }
  }
  return changed;
}

// Moves the centres and clears the totals. This is too little work to share among threads.
void update(float* centres, float* chosen_by, int* sizes, double* totals, int k) {
  for (int c = 0; c < k; ++c, centres += D, chosen_by += D, totals += D + 1) {
    const double count = totals[D];
    for (int j = 0; j < D; ++j) {
      chosen_by[j] = centres[j];
      if (count > 0) centres[j] = totals[j] / count;
    }
    sizes[c] = count;
    for (int j = 0; j <= D; ++j) totals[j] = 0;
  }
}

// All the passes, for points that are all at hand: a short pass takes less time than a call from
// Python. Returns how many were made. The first has no earlier labels, so it cannot converge.
int iterate(const float* points, float* centres, float* origin, float* weights, int* labels,
            double* totals, double* own, float* chosen_by, int* sizes, ptrdiff_t stride,
            int threads, int n, int k, int iterations, int converge) {
  for (int passes = 1;; ++passes) {
    const int changed =
        assign(points, centres, origin, weights, labels, totals, own, stride, threads, n, k);
    update(centres, chosen_by, sizes, totals, k);
    if (passes >= iterations || (converge && passes > 1 && !changed)) return passes;
  }
}

double measure(const float* points, const float* centres, const int* labels, int threads, int n) {
  double inertia = 0;
#pragma omp parallel for num_threads(threads) reduction(+ : inertia)
  for (ptrdiff_t i = 0; i < n; ++i) {
    const float* centre = centres + (ptrdiff_t)labels[i] * D;
    float distance = 0;
#if D >= 16
#pragma omp simd reduction(+ : distance)
#endif
    for (int j = 0; j < D; ++j) {
      const float gap = points[i * D + j] - centre[j];
      distance += gap * gap;
    }
    inertia += distance;
  }
  return inertia;
}
