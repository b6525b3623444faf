#include <halves.h>

void multiply(const T* a, const T* b, T* c, int side) {
  for (int at = 0; at < side * side; ++at) {
    float sum = 0;
    for (int k = 0; k < side; ++k) {
      sum += widen(a[at / side * side + k]) * widen(b[k * side + at % side]);
    }
    c[at] = narrow(T, sum);
  }
}
