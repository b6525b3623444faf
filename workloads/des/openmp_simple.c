// A thread owns a stretch of the message, and takes one block at a time through all sixteen rounds.
// The tables are small, so the cache serves them.
#include <stdint.h>

static uint64_t permute(uint64_t block, const int64_t* table) {
  uint64_t moved = 0;
  for (int byte = 0; byte < 8; ++byte) moved |= table[256 * byte + (block >> 8 * byte & 255)];
  return moved;
}

void cipher(const int64_t* source, int64_t* target, const int* keys, const int* boxes,
            const int64_t* initial, const int64_t* final, int count) {
#pragma omp parallel for
  for (int i = 0; i < count; ++i) {
    const uint64_t state = permute(source[i], initial);
    uint64_t left = state >> 32, right = (uint32_t)state;
    for (int round = 0; round < 16; ++round) {
      const uint64_t wrapped = right << 33 | right << 1 | right >> 31;  // The expansion.
      uint32_t mixed = left;
      for (int box = 0; box < 8; ++box)
        mixed ^= boxes[64 * box + ((wrapped >> (28 - 4 * box) ^ keys[8 * round + box]) & 63)];
      left = right;
      right = mixed;
    }
    target[i] = permute(right << 32 | left, final);
  }
}
