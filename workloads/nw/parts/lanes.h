// A vector of cells as wide as the processor's registers, and operations across its lanes.
#include <stdint.h>

#if defined(__AVX512BW__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

typedef CELL Cells __attribute__((vector_size(VECTOR_BYTES)));
enum { LANES = VECTOR_BYTES / sizeof(CELL) };

// 0, 1, 2 and so on. The compiler works it out, and with it the fixed permutations below.
static inline Cells lane_numbers(void) {
  Cells numbers = {0};
#pragma GCC unroll 32
  for (int lane = 0; lane < LANES; ++lane) numbers[lane] = lane;
  return numbers;
}

// C has no maximum of vectors. Each compiler turns its own spelling into that one instruction.
static inline Cells larger(Cells a, Cells b) {
#ifdef __clang__
  return (a & (a > b)) | (b & ~(a > b));
#else
  Cells result;
#pragma omp simd
  for (int lane = 0; lane < LANES; ++lane) result[lane] = a[lane] > b[lane] ? a[lane] : b[lane];
  return result;
#endif
}

// Lane i gets values[from[i]].
static inline Cells permute(Cells values, Cells from) {
#ifdef __clang__
  Cells result;
#pragma unroll
  for (int lane = 0; lane < LANES; ++lane) result[lane] = values[from[lane]];
  return result;
#else
  return __builtin_shuffle(values, from);
#endif
}

// Each lane gets the largest of `start` and the lanes before it, none of which is negative. After a
// shift by one lane, the upper half of every run of 2, 4, 8... lanes takes in the lower half's
// last.
static inline Cells largest_before(Cells values, CELL start) {
  const Cells lane = lane_numbers();
  values = permute(values, (lane - 1) & (LANES - 1)) & (lane > 0);
#pragma GCC unroll 5
  for (int level = 0; level < __builtin_ctz(LANES); ++level) {
    const CELL half = 1 << level;
    const Cells is_upper = (lane & half) != 0, lower_last = (lane & (CELL)-half) - 1;
    values = larger(values, permute(values, (is_upper & lower_last) | (~is_upper & lane)));
  }
  return larger(values, (Cells){0} + start);
}
