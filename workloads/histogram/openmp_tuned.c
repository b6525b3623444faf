// An increment must wait for the last one of the same counter to be stored, which takes several
// cycles. So a thread has COPIES copies of the bins, and neighbouring bytes go to different ones.
// The limit is then the core's rate of stores, one for each byte, whatever the bytes are.
#include <stdint.h>
#include <string.h>

// Without padding, a bin's copies would be multiples of 4 KiB apart. A core takes such addresses
// for the same one at first, and makes the load wait.
enum { BINS = 256, PADDED = BINS + 16, AHEAD_BYTES = 2048 };

void histogram(const unsigned char* values, int* counts, int count) {
  const int whole = count - count % COPIES;
  memset(counts, 0, BINS * sizeof(int));
  for (int i = whole; i < count; ++i) ++counts[values[i]];
#pragma omp parallel reduction(+ : counts[ : BINS])
  {
    int bins[COPIES][PADDED] = {0};
#pragma omp for schedule(static) nowait
    for (int i = 0; i < whole; i += COPIES) {
      // The core's own prefetcher stops at the end of each page.
      __builtin_prefetch((const void*)((uintptr_t)(values + i) + AHEAD_BYTES));
      for (int copy = 0; copy < COPIES; copy += 4) {
        uint32_t word;  // One load for four bytes.
        memcpy(&word, values + i + copy, 4);
        for (int k = 0; k < 4; ++k) ++bins[copy + k][word >> 8 * k & 255];
      }
    }
    for (int copy = 0; copy < COPIES; ++copy) {
      for (int bin = 0; bin < BINS; ++bin) counts[bin] += bins[copy][bin];
    }
  }
}
