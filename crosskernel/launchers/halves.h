// float16 and bfloat16 for any C compiler. The launcher pastes this in for `#include <halves.h>`.
//
//   widen(x)      a half as a float; any other type unchanged
//   narrow(T, x)  x for storing in a T: rounded to the nearest, with ties to even, if T is a half
//
// Many compilers lack these types, and GCC's own do not vectorise on most processors. So they are
// bits in a struct, on which arithmetic does not compile. Nothing branches, so loops vectorise.
#ifndef CROSSKERNEL_HALVES_H
#define CROSSKERNEL_HALVES_H
#include <stdint.h>

#ifdef _OPENACC
#define HALVES_FUNCTION _Pragma("acc routine seq") static inline
#else
#define HALVES_FUNCTION static inline
#endif

typedef struct {
  uint16_t bits;
} float16;

typedef struct {
  uint16_t bits;
} bfloat16;

typedef union {
  float value;
  uint32_t bits;
} HalvesFloat;

enum {
  HALVES_REBIAS = (127 - 15) << 23,  // A float's exponent has a bias of 127, and a float16's of 15.
  HALVES_INFINITY = 0x7f800000,      // As a float's bits. Any larger magnitude is a NaN.
};

HALVES_FUNCTION float halves_value(uint32_t bits) { return (HalvesFloat){.bits = bits}.value; }
HALVES_FUNCTION uint32_t halves_bits(float value) { return (HalvesFloat){.value = value}.bits; }

// Drop the lowest `count` bits, rounding to the nearest, with ties to even.
HALVES_FUNCTION uint32_t halves_rounded(uint32_t bits, int count) {
  return (bits + (1u << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

HALVES_FUNCTION float from_float16(uint32_t half) {
  const int32_t size = half & 0x7fff;
  const uint32_t subnormal = halves_bits(size * 0x1p-24f);
  // Infinity and NaN have the largest exponent, which a second rebias gives them.
  const uint32_t normal = (size << 13) + (size < 0x7c00 ? HALVES_REBIAS : 2 * HALVES_REBIAS);
  return halves_value((size < 0x400 ? subnormal : normal) | (half & 0x8000) << 16);
}

HALVES_FUNCTION uint16_t to_float16(float value) {
  const int32_t size = halves_bits(value) & 0x7fffffff;
  // The last bit of 0.5 is worth float16's least step, so adding 0.5 rounds to whole steps.
  const int32_t subnormal = halves_bits(halves_value(size) + 0.5f) - halves_bits(0.5f);
  const int32_t normal = halves_rounded(size - HALVES_REBIAS, 13);
  const int32_t finite = size < HALVES_REBIAS + (1 << 23) ? subnormal : normal;
  const int32_t bits = size > HALVES_INFINITY ? 0x7e00 : finite < 0x7c00 ? finite : 0x7c00;
  return bits | (halves_bits(value) >> 16 & 0x8000);
}

// A bfloat16 is the upper half of a float.
HALVES_FUNCTION float from_bfloat16(uint32_t half) { return halves_value(half << 16); }

HALVES_FUNCTION uint16_t to_bfloat16(float value) {
  const uint32_t bits = halves_bits(value);
  return (int32_t)(bits & 0x7fffffff) > HALVES_INFINITY ? 0x7fc0 : halves_rounded(bits, 16);
}

// clang-format off
// Every branch of a _Generic must compile, so the branches that are not taken get a zero.
#define HALVES_BITS(type, x) _Generic((x), type: (x), default: (type){0}).bits
#define widen(x) _Generic((x), \
    float16: from_float16(HALVES_BITS(float16, x)), \
    bfloat16: from_bfloat16(HALVES_BITS(bfloat16, x)), \
    default: (x))
#define narrow(type, x) _Generic((type){0}, \
    float16: (float16){to_float16(x)}, \
    bfloat16: (bfloat16){to_bfloat16(x)}, \
    default: (x))
// clang-format on
#endif
