// An iteration owns a strip of one row of c. It adds to the strip a multiple of each row of b in
// turn. The innermost loop then runs along rows, with a sum for each lane, so it vectorises. But
// every multiply-add still needs two loads and a store.
#include <halves.h>

enum { STRIP = 1024 };  // Its sums stay in the first-level cache.

void multiply(const T* a, const T* b, T* c, int m, int n, int k) {
#pragma omp parallel for collapse(2)
  for (int row = 0; row < m; ++row) {
    for (int strip = 0; strip <= (n - 1) / STRIP; ++strip) {
      const int left = strip * STRIP, width = n - left < STRIP ? n - left : STRIP;
      float sums[STRIP] = {0};
      for (int i = 0; i < k; ++i) {
        const float factor = widen(a[row * k + i]);
        const T* from = b + i * n + left;
#pragma omp simd
        for (int j = 0; j < width; ++j) sums[j] += factor * widen(from[j]);
      }
      for (int j = 0; j < width; ++j) c[row * n + left + j] = narrow(T, sums[j]);
    }
  }
}
