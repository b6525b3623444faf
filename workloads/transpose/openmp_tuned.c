// A thread owns a run of tiles. It transposes each into a buffer of its own, which stays in its
// core's cache, and then copies the buffer's rows to the target. So memory sees only long runs
// along rows, in both matrices. A tile is transposed in small squares, with vector shuffles.
#include <omp.h>
#include <stddef.h>
#include <string.h>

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

static void transpose_tile(const T* from, ptrdiff_t from_stride, T* to, ptrdiff_t to_stride,
                           int height, int width) {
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
      transpose_square(from + y * from_stride + x, from_stride, to + x * to_stride + y, to_stride);
    }
  }
}

// A tile is `height` × `width` of the source. Each thread's buffer has `width` rows of `stride`.
void transpose(const T* source, T* target, T* buffers, int rows, int columns, int height, int width,
               int stride, int turns) {
  const int down = (rows - 1) / height + 1, across = (columns - 1) / width + 1;
#pragma omp parallel
  for (int turn = 0; turn < turns; ++turn) {
    T* buffer = buffers + (ptrdiff_t)omp_get_thread_num() * width * stride;
    // A static schedule gives a thread the same tiles in every turn, so none need wait for another.
#pragma omp for schedule(static) nowait
    for (int place = 0; place < down * across; ++place) {
      const int top = place % down * height, left = place / down * width;
      const int tall = least(height, rows - top), wide = least(width, columns - left);
      transpose_tile(source + top * columns + left, columns, buffer, stride, tall, wide);
      for (int x = 0; x < wide; ++x) {
        memcpy(target + (left + x) * rows + top, buffer + x * stride, tall * sizeof(T));
      }
    }
  }
}
