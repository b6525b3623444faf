// An iteration owns one element of c. It reads along a row of a, but down a column of b, where
// each element is in another cache line. T is the type of an element.
#include <halves.h>

void multiply(const T* a, const T* b, T* c, int m, int n, int k) {
#pragma omp parallel for collapse(2)
  for (int row = 0; row < m; ++row) {
    for (int column = 0; column < n; ++column) {
      float sum = 0;
      for (int i = 0; i < k; ++i) sum += widen(a[row * k + i]) * widen(b[i * n + column]);
      c[row * n + column] = narrow(T, sum);
    }
  }
}
