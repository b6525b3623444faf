// Vectors as wide as the processor's. GCC and clang compile their arithmetic to single
// instructions, and a scalar in such an expression stands for a copy in every lane.
#include <stdint.h>

#if defined(__AVX512F__)
enum { LANES = 16, REGISTERS = 32 };
#elif defined(__AVX__)
enum { LANES = 8, REGISTERS = 16 };
#elif defined(__aarch64__)
enum { LANES = 4, REGISTERS = 32 };
#else
enum { LANES = 4, REGISTERS = 16 };
#endif

typedef float Floats __attribute__((vector_size(4 * LANES), may_alias));
typedef int Ints __attribute__((vector_size(4 * LANES), may_alias));

// C has no ?: for vectors, but these loops each become one or two instructions.
static inline Ints where_less(Floats a, Floats b, Ints yes, Ints no) {
  Ints result;
#pragma omp simd
  for (int lane = 0; lane < LANES; ++lane) result[lane] = a[lane] < b[lane] ? yes[lane] : no[lane];
  return result;
}

static inline Floats lesser(Floats a, Floats b) {
  Floats result;
#pragma omp simd
  for (int lane = 0; lane < LANES; ++lane) result[lane] = a[lane] < b[lane] ? a[lane] : b[lane];
  return result;
}

static inline Floats greater(Floats a, Floats b) {
  Floats result;
#pragma omp simd
  for (int lane = 0; lane < LANES; ++lane) result[lane] = a[lane] > b[lane] ? a[lane] : b[lane];
  return result;
}

// The first address at or after `memory` that starts a cache line.
static inline void* aligned(void* memory) { return (char*)memory + (-(uintptr_t)memory & 63); }
