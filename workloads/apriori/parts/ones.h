// Counting the baskets that two bitsets have in common. Their length is a multiple of 16 words.
#include <stdint.h>

#ifdef __AVX512VPOPCNTDQ__
enum { COUNTS_VECTORS = 1 };  // One instruction counts a vector's ones, so a plain loop is best.

static inline int ones_in_both(const uint64_t* a, const uint64_t* b, int words) {
  uint64_t total = 0;
#pragma GCC unroll 4
  for (int word = 0; word < words; ++word) total += __builtin_popcountll(a[word] & b[word]);
  return total;
}

#else
// Elsewhere ones are counted a word at a time, so carry-save adders first sum the vectors bit by
// bit. Only the carries that are worth four have to be counted: a quarter as many words.
enum { COUNTS_VECTORS = 0 };
#ifdef __AVX2__
enum { LANES = 4 };
#else
enum { LANES = 2 };
#endif
typedef uint64_t Bits __attribute__((vector_size(8 * LANES), aligned(8), may_alias));

// Adds a and b to each bit of `sum`, and returns the carries.
static inline Bits add(Bits* sum, Bits a, Bits b) {
  const Bits odd = a ^ b, carries = (a & b) | (odd & *sum);
  *sum ^= odd;
  return carries;
}

static inline uint64_t ones_in(Bits bits) {
  uint64_t total = 0;
  for (int lane = 0; lane < LANES; ++lane) total += __builtin_popcountll(bits[lane]);
  return total;
}

static inline int ones_in_both(const uint64_t* a, const uint64_t* b, int words) {
  Bits ones = {0}, twos = {0};
  uint64_t fours = 0;
  for (int word = 0; word < words; word += 4 * LANES) {
    const Bits *x = (const Bits*)(a + word), *y = (const Bits*)(b + word);
    const Bits carries = add(&ones, x[0] & y[0], x[1] & y[1]);
    fours += ones_in(add(&twos, carries, add(&ones, x[2] & y[2], x[3] & y[3])));
  }
  return 4 * fours + 2 * ones_in(twos) + ones_in(ones);
}
#endif
