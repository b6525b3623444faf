// A thread owns one stretch of whole cache lines, and writes each with streaming stores. An
// ordinary store first reads the line that it overwrites, so the simple loop moves four arrays'
// worth of bytes. A streaming store sends a whole line straight to memory, which leaves three.
#include <halves.h>
#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { LINE_BYTES = 64, LINE = LINE_BYTES / sizeof(T) };

// GCC ignores OpenMP's `nontemporal` clause, so x86 needs its intrinsic. Arm's cores notice by
// themselves when whole lines are overwritten.
static inline void store_line(T* to, const T* line) {
#ifdef __SSE2__
  for (int i = 0; i < LINE_BYTES / 16; ++i) {
    _mm_stream_si128((__m128i*)to + i, ((const __m128i*)line)[i]);
  }
#else
  memcpy(to, line, LINE_BYTES);
#endif
}

static inline void add_some(const T* a, const T* b, T* restrict c, int count) {
#pragma omp simd
  for (int i = 0; i < count; ++i) c[i] = narrow(T, widen(a[i]) + widen(b[i]));
}

void add(const T* a, const T* b, T* c, int count) {
  // The elements before c's first whole line, and those after its last, are stored as usual.
  const int to_line = -(uintptr_t)c % LINE_BYTES / sizeof(T);
  const int start = to_line < count ? to_line : count, stop = count - (count - start) % LINE;
  add_some(a, b, c, start);
  add_some(a + stop, b + stop, c + stop, count - stop);
#pragma omp parallel
  {
#pragma omp for schedule(static) nowait
    for (int i = start; i < stop; i += LINE) {
      _Alignas(LINE_BYTES) T line[LINE];
      add_some(a + i, b + i, line, LINE);
      store_line(c + i, line);
    }
#ifdef __SSE2__
    _mm_sfence();  // Streaming stores are not ordered with the thread's other writes.
#endif
  }
}
