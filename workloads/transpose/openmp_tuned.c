// A thread owns a run of tiles. It transposes each into a buffer of its own, which stays in its
// core's cache, and then copies the buffer's rows to the target. So memory sees only long runs
// along rows, in both matrices. A tile is transposed in small squares, with vector shuffles.
//
// PREFETCH is 0 for none, 1 for the source, and 2 for the target too. STREAM says that the target
// is too large for the cache, so it is written past it where the processor can.
#include <omp.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#if STREAM && defined(__SSE2__)
#include <emmintrin.h>
#define STREAMS 1
#else
#define STREAMS 0
#endif

// The side of a square, in elements: each of its rows is as long as a cache line.
enum { SIDE = 64 / sizeof(T), HALF = SIDE * SIDE / 2 };

static inline int least(int a, int b) { return a < b ? a : b; }

// Interleave the two halves of a square, as in a riffle of cards. That rotates the bits of each
// element's index by one place, so log2(SIDE) riffles swap its row with its column. Compilers turn
// this loop into shuffles of whatever width the processor has.
static inline void riffle(const T* restrict from, T* restrict to) {
#pragma omp simd
  for (int i = 0; i < HALF; ++i) {
    to[2 * i] = from[i];
    to[2 * i + 1] = from[HALF + i];
  }
}

static inline void transpose_square(const T* from, ptrdiff_t from_stride, T* to,
                                    ptrdiff_t to_stride) {
  _Alignas(64) T squares[2][SIDE * SIDE];
  for (int y = 0; y < SIDE; ++y) memcpy(&squares[0][y * SIDE], from + y * from_stride, 64);
  int now = 0;
  for (int span = 1; span < SIDE; span *= 2, now ^= 1) riffle(squares[now], squares[now ^ 1]);
  for (int y = 0; y < SIDE; ++y) memcpy(to + y * to_stride, &squares[now][y * SIDE], 64);
}

// A walk through `rows` runs of `length` elements of a matrix, ahead of their use. Each run is in
// another page, and ends before the processor's own prefetcher has got far ahead in it.
typedef struct {
  const T* matrix;
  ptrdiff_t start, stride;
  int rows, length, at;
} Lookahead;

// Asks for a square's worth of lines, in the order of their addresses, into the second-level cache.
static inline void prefetch(Lookahead* ahead) {
  for (int i = 0; i < SIDE && ahead->rows > 0; ++i) {
    __builtin_prefetch(ahead->matrix + ahead->start + ahead->at, 0, 2);
    ahead->at += SIDE;
    if (ahead->at >= ahead->length) ahead->at = 0, ahead->start += ahead->stride, --ahead->rows;
  }
}

static void transpose_tile(const T* from, ptrdiff_t from_stride, T* to, ptrdiff_t to_stride,
                           int height, int width, Lookahead reads, Lookahead writes) {
  if (height < SIDE || width < SIDE) {
    for (int x = 0; x < width; ++x) {
      for (int y = 0; y < height; ++y) to[x * to_stride + y] = from[y * from_stride + x];
    }
    return;
  }
  for (int top = 0; top < height; top += SIDE) {
    for (int left = 0; left < width; left += SIDE) {
      // The last square each way is moved back to fit, and repeats a few elements.
      const int y = least(top, height - SIDE), x = least(left, width - SIDE);
      if (PREFETCH >= 1) prefetch(&reads);
      if (PREFETCH >= 2 && !STREAMS) prefetch(&writes);
      transpose_square(from + y * from_stride + x, from_stride, to + x * to_stride + y, to_stride);
    }
  }
}

// An ordinary store first reads the line that it overwrites, and a streaming store does not. Only
// whole lines are streamed, since memory would have to merge a part of one.
static inline void store_run(char* to, const char* from, size_t bytes) {
#if STREAMS
  size_t at = -(uintptr_t)to % 64;
  if (at + 64 <= bytes) {
    memcpy(to, from, at);
    for (const size_t end = bytes - (bytes - at) % 64; at < end; at += 16) {
      _mm_stream_si128((__m128i*)(to + at), _mm_loadu_si128((const __m128i*)(from + at)));
    }
    to += at, from += at, bytes -= at;
  }
#endif
  memcpy(to, from, bytes);
}

// A tile is `height` × `width` of the source. Each thread's buffer has `width` rows of `stride`.
void transpose(const T* source, T* target, T* buffers, int rows, int columns, int height, int width,
               int stride, int turns, int threads) {
  const int down = (rows - 1) / height + 1, across = (columns - 1) / width + 1;
#pragma omp parallel num_threads(threads)
  for (int turn = 0; turn < turns; ++turn) {
    T* buffer = buffers + (ptrdiff_t)omp_get_thread_num() * width * stride;
    // A static schedule gives a thread the same tiles in every turn, so none need wait for another.
#pragma omp for schedule(static) nowait
    for (int place = 0; place < down * across; ++place) {
      const int top = place % down * height, left = place / down * width;
      const int tall = least(height, rows - top), wide = least(width, columns - left);
      // While squares are shuffled, memory fetches the next row of them, and for ordinary stores
      // the tile's place in the target.
      const ptrdiff_t from = top * columns + left, below = from + (ptrdiff_t)SIDE * columns;
      const Lookahead reads = {source, below, columns, rows - top - SIDE, wide, 0};
      const Lookahead writes = {target, left * rows + top, rows, wide, tall, 0};
      transpose_tile(source + from, columns, buffer, stride, tall, wide, reads, writes);
      for (int x = 0; x < wide; ++x) {
        T* run = target + (left + x) * rows + top;
        store_run((char*)run, (const char*)(buffer + x * stride), tall * sizeof(T));
      }
    }
#if STREAMS
    _mm_sfence();  // Streaming stores are not ordered with the thread's other writes.
#endif
  }
}
