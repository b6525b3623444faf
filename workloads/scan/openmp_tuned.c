// One pass with decoupled look-back (see lookback.py). A thread owns a tile that fits its cache: it
// sums the tile, looks back, and scans it in vectors. Sums are unsigned, since a tile's may wrap.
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

static unsigned sum_of(const int* terms, int count) {
  unsigned sum = 0;
  for (int i = 0; i < count; ++i) sum += terms[i];
  return sum;
}

// Publishes a tile's sum, and returns that of all the tiles before. The system may pause a thread
// for milliseconds, which would stop all the others. So a thread waits for a tile only about as
// long as it would take to sum it, and then does that itself.
static unsigned look_back(const int* terms, int64_t* states, int tile, unsigned own) {
  publish(states + tile, OWN, own);
  unsigned before = 0;
  for (int nearest = tile - 1; nearest >= 0; --nearest) {
    int64_t state = EMPTY;
    for (int polls = 0; state == EMPTY && polls < TILE; ++polls) {
#pragma omp atomic read
      state = states[nearest];
    }
    before += state == EMPTY ? sum_of(terms + nearest * TILE, TILE) : (unsigned)state;
    if (state >> 32 == PREFIX) break;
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

// Scans a few lines at a time into a buffer, and streams them out.
static void scan_tile(const int* terms, int* sums, int count, unsigned carry) {
  int start = 0;
  for (; start + RUN <= count; start += RUN) {
    _Alignas(64) unsigned run[RUN];
#pragma omp simd reduction(inscan, + : carry)
    for (int i = 0; i < RUN; ++i) {
      carry += terms[start + i];
#pragma omp scan inclusive(carry)
      run[i] = carry;
    }
    for (int i = 0; i < RUN; i += LINE) store_line(sums + start + i, run + i);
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
    for (int tile = draw(states + tiles); tile < tiles; tile = draw(states + tiles)) {
      const int start = head + tile * TILE, length = tile < tiles - 1 ? TILE : count - start;
      const unsigned before = look_back(terms + head, states, tile, sum_of(terms + start, length));
      scan_tile(terms + start, sums + start, length, before_tiles + before);
    }
#ifdef __SSE2__
    _mm_sfence();  // Streaming stores are not ordered with the thread's other writes.
#endif
  }
}
