// An iteration owns one element of c. Neighbouring lanes read the same element of a, and
// neighbouring ones of b. T is the type of an element.
#include <halves.h>

void multiply(const T* a, const T* b, T* c, int m, int n, int k) {
#pragma acc parallel loop gang worker vector deviceptr(a, b, c)
  for (int at = 0; at < m * n; ++at) {
    const int row = at / n, column = at % n;
    float sum = 0;
    for (int i = 0; i < k; ++i) sum += widen(a[row * k + i]) * widen(b[i * n + column]);
    c[at] = narrow(T, sum);
  }
}
