// Each thread adds one stretch of the arrays. T is the type of an element, such as float.
void add(const T* a, const T* b, T* c, int count) {
#pragma omp parallel for
  for (int i = 0; i < count; ++i) c[i] = a[i] + b[i];
}
