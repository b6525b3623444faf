// Independent chains of the widest vectors hide the latency of a multiply-add. They are as many as
// the registers hold.
#if defined(__AVX512F__)
enum { BYTES = 64, CHAINS = 24 };
#elif defined(__AVX__)
enum { BYTES = 32, CHAINS = 12 };
#else
enum { BYTES = 16, CHAINS = 12 };
#endif
enum { LANES = BYTES / sizeof(T) };
typedef T Vector __attribute__((vector_size(BYTES), aligned(sizeof(T))));

// Returns the number of operations.
double multiply_add(const T* source, T* target, int tasks, int rounds) {
#pragma omp parallel for schedule(dynamic)
  for (int task = 0; task < tasks; ++task) {
    const Vector* start = (const Vector*)source + task;
    Vector factor = start[0], chains[CHAINS];
    for (int i = 0; i < CHAINS; ++i) chains[i] = start[i];
    for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 24
      for (int i = 0; i < CHAINS; ++i) chains[i] = chains[i] * factor + (T)0.5;
    }
    for (int i = 1; i < CHAINS; ++i) chains[0] += chains[i];
    ((Vector*)target)[task] = chains[0];
  }
  return 2.0 * LANES * CHAINS * rounds * tasks;
}
