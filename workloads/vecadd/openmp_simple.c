// Each thread adds one stretch of the arrays. T is the type of an element, such as float. The half
// types are added as floats and rounded back; on the others, `widen` and `narrow` do nothing.
#include <halves.h>

void add(const T* a, const T* b, T* c, int count) {
#pragma omp parallel for
  for (int i = 0; i < count; ++i) c[i] = narrow(T, widen(a[i]) + widen(b[i]));
}
