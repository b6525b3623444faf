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
typedef int Ints __attribute__((vector_size(4 * LANES), may_alias));
// These may start at any float.
typedef float Unaligned __attribute__((vector_size(4 * LANES), may_alias, aligned(4)));
typedef float Four __attribute__((vector_size(16), may_alias, aligned(4)));

// C has no ?: for vectors, but this loop becomes one instruction.
static inline Floats lesser(Floats a, Floats b) {
  Floats result;
#pragma omp simd
  for (int lane = 0; lane < LANES; ++lane) result[lane] = a[lane] < b[lane] ? a[lane] : b[lane];
  return result;
}

// The squared distance of two rows: by whole vectors, then by fours, then by single columns. With
// `omp simd`, GCC would add up the lanes one after another, which costs more than all the rest.
static inline float squared(const float* a, const float* b) {
  enum { WHOLE = D / LANES * LANES, FOURS = D / 4 * 4 };
  union {
    Floats whole;
    Four parts[LANES / 4];
  } wide = {0};
  for (int j = 0; j < WHOLE; j += LANES) {
    const Floats gap = *(const Unaligned*)(a + j) - *(const Unaligned*)(b + j);
    wide.whole += gap * gap;
  }
  Four four = wide.parts[0];
  for (int part = 1; part < LANES / 4; ++part) four += wide.parts[part];
  for (int j = WHOLE; j < FOURS; j += 4) {
    const Four gap = *(const Four*)(a + j) - *(const Four*)(b + j);
    four += gap * gap;
  }
  float sum = (four[0] + four[2]) + (four[1] + four[3]);
  for (int j = FOURS; j < D; ++j) sum += (a[j] - b[j]) * (a[j] - b[j]);
  return sum;
}
