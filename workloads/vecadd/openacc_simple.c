// The compiler spreads the loop over blocks (gangs), warps (workers) and lanes (vectors). T is the
// type of an element. The half types are added as floats, and rounded back.
#include <halves.h>

void add(const T* a, const T* b, T* c, int count) {
#pragma acc parallel loop gang worker vector deviceptr(a, b, c)
  for (int i = 0; i < count; ++i) c[i] = narrow(T, widen(a[i]) + widen(b[i]));
}
