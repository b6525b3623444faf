// Vectors as wide as the processor's. GCC and clang compile their arithmetic to single
// instructions, and a scalar in such an expression stands for a copy in every lane.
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
typedef unsigned Bits __attribute__((vector_size(4 * LANES), may_alias));

// C has no ?: for vectors, but this loop becomes one instruction.
static inline Floats greater(Floats a, Floats b) {
  Floats result;
#pragma omp simd
  for (int lane = 0; lane < LANES; ++lane) result[lane] = a[lane] > b[lane] ? a[lane] : b[lane];
  return result;
}

// 2^x for x <= 0, within 3e-7 of itself. Taylor's series gives the power of x's fraction, and its
// whole part is added to the exponent. Below 2^-125 it is 0, since subnormal numbers are slow.
static inline Floats power_of_two(Floats x) {
  const float ROUNDER = 0x1.8p23f;  // Adding this leaves the nearest integer in the low bits.
  const Floats whole = x + ROUNDER, f = x - (whole - ROUNDER);
  const Floats tail = 5.5504109e-2f + f * (9.6181291e-3f + f * (1.3333558e-3f + f * 1.5403530e-4f));
  const Floats power = 1 + f * (0.69314718f + f * (0.24022651f + f * tail));
  return (Floats)(((Bits)power + ((Bits)whole << 23)) & (Bits)(x >= -125));
}
