// Bit slicing, explained in slicing.py. Here a plane is a whole vector register, so with AVX-512 a
// thread takes 512 blocks at a time, and one instruction computes a gate for all of them. The 64
// planes stay in the L1 cache, and an S-box's wires in registers. The host defines the wiring
// (ENTRY, EXPANSION, ADDED_TO) and the S-boxes' CIRCUITS as macros.
#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

typedef uint64_t Plane __attribute__((vector_size(VECTOR_BYTES)));
enum { BATCH = 8 * VECTOR_BYTES, LINE = 8 };  // Blocks in a plane, and in a cache line.

static const int entry[] = {ENTRY}, expansion[] = {EXPANSION}, added_to[] = {ADDED_TO};

// Runs one S-box's circuit, and returns the number of wires. w starts with the box's six inputs and
// four planes of the left half. Each gate appends a wire, and the last four are the results.
// CIRCUITS is a case for each box, of statements like w[n++] = w[0] ^ (w[4] & w[10]).
static inline __attribute__((always_inline)) int evaluate(int box, Plane* w) {
  int n = 10;
  switch (box) { CIRCUITS }
  return n;
}

// Three of the six levels of a transposition, on eight vectors at a time, which fit in registers.
// Each level swaps the off-diagonal quarters of squares of bits; `apart` is the smallest quarter.
static inline __attribute__((always_inline)) void swap_quarters(Plane* words, int apart) {
  for (int set = 0; set < 8; ++set) {
    Plane *first = words + set * (8 / apart), held[8];
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) held[i] = first[i * apart];
#pragma GCC unroll 3
    for (int level = 0; level < 3; ++level) {
      const int step = 1 << level, shift = step * apart;
      const uint64_t low = UINT64_MAX / ((UINT64_C(1) << shift) + 1);
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) {
        if (i & step) continue;
        const Plane differ = (held[i] >> shift ^ held[i + step]) & low;
        held[i] ^= differ << shift, held[i + step] ^= differ;
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) first[i * apart] = held[i];
  }
}

// Transposes a 64×64 matrix of bits in each lane, which turns blocks into planes or back.
static void transpose(Plane* words) {
  swap_quarters(words, 8);
  swap_quarters(words, 1);
}

// One round, in place: left ^= f(right, key). `keys` is 48 words of all zeros or all ones.
static __attribute__((noinline)) void one_round(Plane* left, const Plane* right,
                                                const int64_t* keys) {
#pragma GCC unroll 8
  for (int box = 0; box < 8; ++box) {
    Plane wires[64];
#pragma GCC unroll 6
    for (int i = 0; i < 6; ++i)
      wires[i] = right[expansion[6 * box + i]] ^ (uint64_t)keys[6 * box + i];
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) wires[6 + i] = left[added_to[4 * box + i]];
    const int sums = evaluate(box, wires) - 4;
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) left[added_to[4 * box + i]] = wires[sums + i];
  }
}

void cipher(const int64_t* source, int64_t* target, const int64_t* keys, int count, int threads) {
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int first = 0; first < count; first += BATCH) {
    const int rest = count - first, bytes = 8 * (rest < BATCH ? rest : BATCH);
    Plane words[64], halves[2][32];
    memcpy(words, source + first, bytes);
    memset((char*)words + bytes, 0, sizeof words - bytes);
    transpose(words);
    for (int i = 0; i < 32; ++i)
      halves[0][i] = words[entry[i]], halves[1][i] = words[entry[32 + i]];
    for (int round = 0; round < 16; ++round) {
      // Each round asks for a sixteenth of the next batch, so that memory works while gates do.
      if (PREFETCH && rest >= 2 * BATCH)
        for (int i = 0; i < BATCH / 16; i += LINE) {
          const int ahead = first + BATCH + round * (BATCH / 16) + i;
          __builtin_prefetch(source + ahead), __builtin_prefetch(target + ahead, 1);
        }
      one_round(halves[round % 2], halves[1 - round % 2], keys + 48 * round);
    }
    for (int i = 0; i < 32; ++i)
      words[entry[i]] = halves[1][i], words[entry[32 + i]] = halves[0][i];
    transpose(words);
    memcpy(target + first, words, bytes);
  }
}
