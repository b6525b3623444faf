// A product in three levels, each sized for a kind of memory, as in BLIS and OpenBLAS:
//
//   registers      a tile of ROWS × COLUMNS sums, so that each value loaded is used many times
//   first level    a panel of a: ROWS × depth
//   second level   a slab of b: depth × the width of the block of c that a thread owns
//
// Both factors are first packed: widened to float, padded with zeros to whole tiles, and laid out
// in the order in which a tile reads them. So the innermost loop has no edges and no strides.
#include <halves.h>
#include <omp.h>
#include <stddef.h>

// A tile's sums take three quarters of the vector registers, and the rest hold its operands.
#if defined(__AVX512F__)
enum { LANES = 16, ROWS = 8 };
#elif defined(__AVX__)
enum { LANES = 8, ROWS = 4 };
#elif defined(__aarch64__)
enum { LANES = 4, ROWS = 8 };
#else
enum { LANES = 4, ROWS = 4 };
#endif
enum { VECTORS = 3, COLUMNS = VECTORS * LANES, LINE_BYTES = 64 };
enum { AHEAD = 8 };  // How many rows of b to ask for early. Hardware cannot foresee their stride.

// GCC and clang compile arithmetic on these to single instructions, on any processor.
typedef float Floats __attribute__((vector_size(4 * LANES), may_alias));

static inline int least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

// Lay out `height` rows of a, at most ROWS, column by column.
static void pack_panel(const T* a, int k, int height, int depth, float* restrict panel) {
  if (height == ROWS) {
    for (int i = 0; i < depth; ++i) {
#pragma GCC unroll 8
      for (ptrdiff_t y = 0; y < ROWS; ++y) panel[i * ROWS + y] = widen(a[y * k + i]);
    }
    return;
  }
  for (int i = 0; i < depth; ++i) {
    for (int y = 0; y < ROWS; ++y) panel[i * ROWS + y] = y < height ? widen(a[y * k + i]) : 0;
  }
}

// Lay out part of b as strips of COLUMNS, each row by row.
static void pack_slab(const T* b, int n, int depth, int width, float* restrict slab) {
  for (int i = 0; i < depth; ++i) {
    const T *row = b + i * n, *later = b + least(i + AHEAD, depth - 1) * n;
    for (int x = 0; x < width; x += LINE_BYTES / sizeof(T)) __builtin_prefetch(later + x, 0, 2);
    for (int left = 0; left < width; left += COLUMNS) {
      float* to = slab + left * depth + i * COLUMNS;
      if (left + COLUMNS <= width) {
#pragma omp simd
        for (int x = 0; x < COLUMNS; ++x) to[x] = widen(row[left + x]);
      } else {
        for (int x = 0; x < COLUMNS; ++x) to[x] = left + x < width ? widen(row[left + x]) : 0;
      }
    }
  }
}

// Multiply a panel by a strip, and add that to a tile of `sums`, or start the tile with it. A step
// loads ROWS numbers and VECTORS vectors, and does ROWS × VECTORS multiply-adds with them.
static inline void multiply_tile(const float* panel, const Floats* strip, int depth, int adding,
                                 Floats* sums, int stride) {
  Floats tile[ROWS][VECTORS] = {0};
  for (int y = 0; y < ROWS; ++y) {
    for (int v = 0; v < VECTORS; ++v) __builtin_prefetch(sums + y * stride + v, 1, 2);
  }
#pragma GCC unroll 2
  for (int i = 0; i < depth; ++i, panel += ROWS, strip += VECTORS) {
#pragma GCC unroll 8
    for (int y = 0; y < ROWS; ++y) {
#pragma GCC unroll 3
      for (int v = 0; v < VECTORS; ++v) tile[y][v] += panel[y] * strip[v];
    }
  }
#pragma GCC unroll 8
  for (int y = 0; y < ROWS; ++y) {
#pragma GCC unroll 3
    for (int v = 0; v < VECTORS; ++v) {
      if (adding) tile[y][v] += sums[y * stride + v];
      sums[y * stride + v] = tile[y][v];
    }
  }
}

// A block of c is `height` × `width`, both in whole tiles. `panels` has room for a with its rows
// rounded up to whole tiles. Each thread has (depth + height) × width floats of `buffers`.
void multiply(const T* a, const T* b, T* c, float* panels, float* buffers, int m, int n, int k,
              int height, int width, int depth) {
  const int down = (m - 1) / height + 1, across = (n - 1) / width + 1;
  const int tiles = (m - 1) / ROWS + 1, slabs = (k - 1) / depth + 1;
  buffers += -(uintptr_t)buffers % LINE_BYTES / sizeof(float);  // Start at a cache line.
#pragma omp parallel
  {
    // All threads share the packed a. The panels that meet one slab of b follow one another.
#pragma omp for collapse(2)
    for (int tile = 0; tile < tiles; ++tile) {
      for (int s = 0; s < slabs; ++s) {
        const int top = tile * ROWS, first = s * depth, deep = least(depth, k - first);
        float* panel = panels + (first * tiles + tile * deep) * ROWS;
        pack_panel(a + top * k + first, k, least(ROWS, m - top), deep, panel);
      }
    }
    float* slab = buffers + (ptrdiff_t)omp_get_thread_num() * (depth + height) * width;
    float* sums = slab + depth * width;
#pragma omp for schedule(dynamic)
    for (int block = 0; block < down * across; ++block) {
      const int top = block / across * height, left = block % across * width;
      const int tall = least(height, m - top), wide = least(width, n - left);
      for (int s = 0; s < slabs; ++s) {
        const int first = s * depth, deep = least(depth, k - first);
        pack_slab(b + first * n + left, n, deep, wide, slab);
        for (int y = 0; y < tall; y += ROWS) {
          const float* panel = panels + first * tiles * ROWS + (top + y) * deep;
          for (int x = 0; x < wide; x += COLUMNS) {
            multiply_tile(panel, (Floats*)(slab + x * deep), deep, s > 0,
                          (Floats*)(sums + y * width + x), width / LANES);
          }
        }
      }
      for (int y = 0; y < tall; ++y) {
        T* row = c + (top + y) * n + left;
#pragma omp simd
        for (int x = 0; x < wide; ++x) row[x] = narrow(T, sums[y * width + x]);
      }
    }
  }
}
