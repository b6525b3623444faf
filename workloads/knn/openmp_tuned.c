// A thread takes a band of queries and a slab of references. It skims a small group of references
// with vector instructions, only to learn whether one could beat a query's furthest neighbour so
// far. Soon few can, and only those groups are settled: measured one by one, and offered to the
// query's heap. The skim allows for its own rounding, so that changes the time and never the
// answer.
//
// D is the number of columns, and PRODUCT whether to skim by a matrix product.
#include <float.h>
#include <math.h>
#include <omp.h>
#include <stddef.h>

#include "parts/heap.h"
#include "parts/vectors.h"

// More than a squared distance can err by, as a share of itself; or a score, of |q|^2 + |r|^2.
static const float ROUNDING = (D + 8) * 0x1p-22f;

// No reference at a greater squared distance can join the heap. FLT_MIN allows for underflow.
static inline float reach(const uint64_t* heap) {
  const float furthest = distance_of(heap[0]);
  return furthest * furthest * (1 + ROUNDING) + 4 * FLT_MIN * D;
}

// Every reported distance comes from this one copy of the code, so equal references tie exactly.
__attribute__((noinline)) static void settle(const float* references, int first, int count,
                                             const float* query, uint64_t* heap, int k) {
  for (ptrdiff_t i = 0; i < count; ++i) {
    const uint64_t key = key_of(sqrtf(squared(references + i * D, query)), first + i);
    if (key < heap[0]) replace_top(heap, k, key);
  }
}

#if PRODUCT
#include "parts/product.h"
#else
#include "parts/direct.h"
#endif

// `first` is the index of the first of these references. `heaps` has one for each slab and query,
// and each thread has `stride` floats of `own`.
void search(const float* references, const float* queries, uint64_t* heaps, float* own,
            ptrdiff_t stride, int threads, int first, int n, int m, int k, int band, int slabs) {
  const ptrdiff_t bands = (m - 1) / band + 1;
  own += -(uintptr_t)own % 64 / sizeof(float);  // To the start of a cache line.
#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (ptrdiff_t task = 0; task < bands * slabs; ++task) {
    const ptrdiff_t slab = task / bands, start = n * slab / slabs, stop = n * (slab + 1) / slabs;
    const ptrdiff_t top = task % bands * band, count = m - top < band ? m - top : band;
    uint64_t* own_heaps = heaps + (slab * m + top) * k;
    for (ptrdiff_t at = 0; first == 0 && at < count * k; ++at) own_heaps[at] = EMPTY;
    search_slab(references + start * D, first + start, stop - start, queries + top * D, count,
                own_heaps, k, own + omp_get_thread_num() * stride);
  }
}
