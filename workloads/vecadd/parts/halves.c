// The same loop for float16 and bfloat16, which many C compilers lack. They arrive as bits, are
// added as floats, and are rounded back to the nearest, with ties to even. Rounding twice is
// harmless, since a float has over twice their digits. Nothing branches, so the loops vectorise.
#include <math.h>
#include <stdint.h>

typedef union {
  float value;
  uint32_t bits;
} Float;

static inline float value_of(uint32_t bits) { return (Float){.bits = bits}.value; }
static inline uint32_t bits_of(float value) { return (Float){.value = value}.bits; }

// Drop the lowest `count` bits, rounding to the nearest, with ties to even.
static inline uint32_t rounded(uint32_t bits, int count) {
  return (bits + (1u << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

// A float's exponent has a bias of 127, and a float16's of 15.
#define REBIAS ((127u - 15) << 23)

// For finite numbers, which are all that this workload adds.
static inline float from_float16(uint32_t half) {
  const int32_t size = half & 0x7fff;
  const uint32_t subnormal = bits_of(size * 0x1p-24f), normal = (size << 13) + REBIAS;
  return value_of((size < 0x400 ? subnormal : normal) | (half & 0x8000) << 16);
}

// For sums that float16 can hold. A small sum is a whole number of its least steps, 2^-24.
static inline uint16_t to_float16(float sum) {
  const float size = fabsf(sum);
  const uint32_t subnormal = bits_of(size + 0.5f) - bits_of(0.5f);  // 0.5's last bit is one step.
  const uint32_t normal = rounded(bits_of(size) - REBIAS, 13);
  return (size < 0x1p-14f ? subnormal : normal) | (bits_of(sum) >> 16 & 0x8000);
}

void add_float16(const uint16_t* a, const uint16_t* b, uint16_t* c, int count) {
#pragma omp parallel for
  for (int i = 0; i < count; ++i) c[i] = to_float16(from_float16(a[i]) + from_float16(b[i]));
}

// A bfloat16 is the upper half of a float.
void add_bfloat16(const uint16_t* a, const uint16_t* b, uint16_t* c, int count) {
#pragma omp parallel for
  for (int i = 0; i < count; ++i) {
    c[i] = rounded(bits_of(value_of((uint32_t)a[i] << 16) + value_of((uint32_t)b[i] << 16)), 16);
  }
}
