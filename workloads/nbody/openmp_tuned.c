// A thread takes a group of bodies, one in each lane of a few vectors, past all the other bodies.
// The group's sums stay in registers, and one read of another body serves every lane.
//
// The simple kernel spends its time on a square root and a division. Here an x86 processor's own
// estimate of 1/√r² replaces both, and two more operations correct its cube.
//
// The host defines VECTORS, the vectors in a group.

#include <math.h>

#if defined(__AVX512F__)
#include <immintrin.h>
#define LANES 16
#define estimate_inverse_root _mm512_rsqrt14_ps
#elif defined(__AVX__)
#include <immintrin.h>
#define LANES 8
#define estimate_inverse_root _mm256_rsqrt_ps
#else
#define LANES 4
#endif
typedef float Vector __attribute__((vector_size(4 * LANES)));

#if LANES == 4
static Vector estimate_inverse_root(Vector squared) {
  for (int lane = 0; lane < LANES; ++lane) squared[lane] = 1 / sqrtf(squared[lane]);
  return squared;
}
#endif

enum { GROUP = VECTORS * LANES, TILE = 512 };

// Two thirds of mass/r³. If y estimates 1/r, then y³·(5/2 − 3/2·r²y²) is 1/r³, with about the
// square of y's error. The factor of 3/2 is left for the finished sums.
static Vector weight_of(float mass, Vector squared) {
  const Vector y = estimate_inverse_root(squared), y2 = y * y;
  return (mass * y) * y2 * (5.0f / 3 - squared * y2);
}

// The accelerations of `count` bodies from `first` on, at most a group. Spare lanes repeat the
// last.
static void accelerate_group(const float* bodies, float* accelerations, int n,
                             float softening_squared, int first, int count) {
  Vector own[3][VECTORS], totals[3][VECTORS] = {0};
  for (int i = 0; i < GROUP; ++i) {
    const float* body = bodies + 4 * (first + (i < count ? i : count - 1));
    for (int axis = 0; axis < 3; ++axis) own[axis][i / LANES][i % LANES] = body[axis];
  }
  for (int start = 0; start < n; start += TILE) {
    // Each tile has its own sums, so that small terms are not lost in a large total.
    Vector sums[3][VECTORS] = {0};
    const float* stop = bodies + 4 * (n - start < TILE ? n : start + TILE);
    for (const float* other = bodies + 4 * start; other < stop; other += 4) {
      // Each operation of a pair waits for the one before. So all the vectors take each step
      // together, which gives the processor independent work. The compiler unrolls the short loops.
      Vector gaps[3][VECTORS], weights[VECTORS], squared[VECTORS];
      for (int v = 0; v < VECTORS; ++v) squared[v] = softening_squared - (Vector){0};
      for (int axis = 0; axis < 3; ++axis) {
        for (int v = 0; v < VECTORS; ++v) {
          gaps[axis][v] = other[axis] - own[axis][v];
          squared[v] += gaps[axis][v] * gaps[axis][v];
        }
      }
      for (int v = 0; v < VECTORS; ++v) weights[v] = weight_of(other[3], squared[v]);
      for (int axis = 0; axis < 3; ++axis) {
        for (int v = 0; v < VECTORS; ++v) sums[axis][v] += weights[v] * gaps[axis][v];
      }
    }
    for (int axis = 0; axis < 3; ++axis) {
      for (int v = 0; v < VECTORS; ++v) totals[axis][v] += 1.5f * sums[axis][v];
    }
  }
  for (int i = 0; i < count; ++i) {
    float* acceleration = accelerations + 3 * (first + i);
    for (int axis = 0; axis < 3; ++axis) acceleration[axis] = totals[axis][i / LANES][i % LANES];
  }
}

void accelerate(const float* bodies, float* accelerations, int n, float softening_squared) {
#pragma omp parallel for schedule(dynamic)
  for (int first = 0; first < n; first += GROUP) {
    const int count = n - first < GROUP ? n - first : GROUP;
    accelerate_group(bodies, accelerations, n, softening_squared, first, count);
  }
}
