// With few queries or few columns, a group of references is skimmed by direct differences. It comes
// from memory once, and stays in cache for the other queries.
enum { GROUP = D <= 4 ? 64 : 16, LINE = 16 };

// Whether any of the references is within the bar. Short rows get a vector lane each, and long ones
// are spread over the lanes.
static inline int any_within(const float* references, int count, const float* query, float bar) {
  int within = 0;
#if D <= 4
#pragma omp simd reduction(| : within)
  for (int i = 0; i < count; ++i) {
    float sum = 0;
#pragma GCC unroll 4
    for (int j = 0; j < D; ++j) {
      const float gap = references[i * D + j] - query[j];
      sum += gap * gap;
    }
    within |= sum <= bar;
  }
#else
  for (ptrdiff_t i = 0; i < count; ++i) within |= squared(references + i * D, query) <= bar;
#endif
  return within;
}

static void search_slab(const float* references, int first, int n, const float* queries, int m,
                        uint64_t* heaps, int k, void* own) {
  float* bars = own;
  for (ptrdiff_t q = 0; q < m; ++q) bars[q] = reach(heaps + q * k);
  for (ptrdiff_t i = 0; i < n; i += GROUP) {
    const float* group = references + i * D;
    const int count = n - i < GROUP ? n - i : GROUP;
    // The processor's own prefetching stops at the end of each page.
    if (AHEAD && GROUP * D <= AHEAD && (n - i - GROUP) * D >= AHEAD) {
      for (int at = 0; at < GROUP * D; at += LINE) __builtin_prefetch(group + AHEAD + at, 0, 2);
    }
    for (ptrdiff_t q = 0; q < m; ++q) {
      if (count == GROUP && !any_within(group, GROUP, queries + q * D, bars[q])) continue;
      settle(group, first + i, count, queries + q * D, heaps + q * k, k);
      bars[q] = reach(heaps + q * k);
    }
  }
}
