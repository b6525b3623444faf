// Each thread adds one stretch of the arrays, in vectors. The host says how many threads the length
// repays. Stores are ordinary: streaming stores were slower on a Xeon, and push a short result out
// of the cache.
#include <halves.h>

void add(const T* a, const T* b, T* c, int count, int threads) {
#pragma omp parallel for simd num_threads(threads) schedule(static)
  for (int i = 0; i < count; ++i) c[i] = narrow(T, widen(a[i]) + widen(b[i]));
}
