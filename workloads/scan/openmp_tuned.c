// One pass with decoupled look-back (see lookback.py). A thread owns a tile that fits its cache: it
// sums the tile, looks back, and scans it in vectors. While it scans, it prefetches its next tile,
// so memory is read and written at once. Sums are unsigned, since a tile's may wrap.
#include <sched.h>
#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { EMPTY, OWN, PREFIX };
enum { LINE = 16, RUN = 4 * LINE };  // Terms in a cache line, and in one step of a tile's scan.

static void publish(int64_t* state, int64_t flag, unsigned sum) {
#pragma omp atomic write
  *state = flag << 32 | sum;
}

// Publishes a tile's sum, and returns that of all the tiles before.
static unsigned look_back(int64_t* states, int tile, unsigned own) {
  publish(states + tile, OWN, own);
  unsigned before = 0;
  for (int nearest = tile - 1; nearest >= 0;) {
    int64_t state;
#pragma omp atomic read
    state = states[nearest];
    before += (unsigned)state;
    if (state >> 32 == PREFIX) break;
    if (state >> 32 == OWN) {
      --nearest;
    } else {
      sched_yield();  // The thread that is awaited may need this core.
    }
  }
  publish(states + tile, PREFIX, before + own);
  return before;
}

static int draw(int64_t* counter) {
  int64_t ticket;
#pragma omp atomic capture
  ticket = (*counter)++;
  return ticket;
}

static unsigned scan_some(const int* terms, int* sums, int count, unsigned carry) {
  for (int i = 0; i < count; ++i) sums[i] = carry += terms[i];
  return carry;
}

// An ordinary store first reads the line that it overwrites, and a streaming store does not. GCC
// ignores OpenMP's `nontemporal` clause, so x86 needs its intrinsic.
static inline void store_line(int* to, const unsigned* line) {
#ifdef __SSE2__
  for (int i = 0; i < LINE / 4; ++i) _mm_stream_si128((__m128i*)to + i, ((const __m128i*)line)[i]);
#else
  memcpy(to, line, LINE * sizeof *to);
#endif
}

// Scans a few lines at a time into a buffer, and streams them out. `next` is the tile to prefetch.
static void scan_tile(const int* terms, int* sums, int count, unsigned carry, const int* next) {
  int start = 0;
  for (; start + RUN <= count; start += RUN) {
    _Alignas(64) unsigned run[RUN];
#pragma omp simd reduction(inscan, + : carry)
    for (int i = 0; i < RUN; ++i) {
      carry += terms[start + i];
#pragma omp scan inclusive(carry)
      run[i] = carry;
    }
    for (int i = 0; i < RUN; i += LINE) {
      __builtin_prefetch(next + start + i, 0, 2);
      store_line(sums + start + i, run + i);
    }
  }
  scan_some(terms + start, sums + start, count - start, carry);
}

void scan(const int* terms, int* sums, int64_t* states, int count) {
  // The terms before the first whole line of `sums` are scanned here, and tiles start after them.
  const int to_line = -(uintptr_t)sums / sizeof *sums % LINE;
  const int head = to_line < count ? to_line : count, tiles = (count - head + TILE - 1) / TILE;
  const unsigned before_tiles = scan_some(terms, sums, head, 0);
  memset(states, 0, (tiles + 1) * sizeof *states);
#pragma omp parallel
  {
    for (int tile = draw(states + tiles), next; tile < tiles; tile = next) {
      const int start = head + tile * TILE, length = tile < tiles - 1 ? TILE : count - start;
      unsigned own = 0;
      for (int i = 0; i < length; ++i) own += terms[start + i];
      const unsigned before = before_tiles + look_back(states, tile, own);
      next = draw(states + tiles);
      const int ahead = next < tiles - 1 ? head + next * TILE : start;
      scan_tile(terms + start, sums + start, length, before, terms + ahead);
    }
#ifdef __SSE2__
    _mm_sfence();  // Streaming stores are not ordered with the thread's other writes.
#endif
  }
}
