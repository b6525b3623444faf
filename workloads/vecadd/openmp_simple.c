// Each thread adds one stretch of the arrays.
void add(const float* a, const float* b, float* c, int count) {
#pragma omp parallel for
  for (int i = 0; i < count; ++i) c[i] = a[i] + b[i];
}
