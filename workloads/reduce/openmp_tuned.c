// In the simple loop each addition waits for the last. Here a thread keeps a sum for each place in
// a cache line, so it adds whole vectors. It also reads STREAMS distant stretches side by side: a
// core's prefetcher runs only so far ahead in each, so together they keep more lines on the way.
// That prefetcher stops at the end of each page, so the loop also asks for lines AHEAD itself.
enum { LINE = 64 / sizeof(T), AHEAD = 32 * LINE };

void reduce(const T* terms, double* total, int count) {
  // An odd number of lines, so that the streams do not meet in the same sets of the cache.
  const int fitting = count / (STREAMS * LINE), lines = fitting ? (fitting - 1) | 1 : 0;
  double sum = 0;
  for (int i = STREAMS * lines * LINE; i < count; ++i) sum += terms[i];
#pragma omp parallel reduction(+ : sum)
  {
    double sums[STREAMS][LINE] = {0};
#pragma omp for schedule(static) nowait
    for (int line = 0; line < lines; ++line) {
#pragma GCC unroll 16
      for (int stream = 0; stream < STREAMS; ++stream) {
        const T* from = terms + (stream * lines + line) * LINE;
        __builtin_prefetch(from + AHEAD, 0, 2);
#pragma omp simd
        for (int i = 0; i < LINE; ++i) sums[stream][i] += from[i];
      }
    }
    for (int stream = 0; stream < STREAMS; ++stream) {
      for (int i = 0; i < LINE; ++i) sum += sums[stream][i];
    }
  }
  *total = sum;
}
