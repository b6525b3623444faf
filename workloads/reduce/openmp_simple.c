// Each thread sums one stretch of the array in float64, and `reduction` merges their sums.
void reduce(const T* terms, double* total, int count) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < count; ++i) sum += terms[i];
  *total = sum;
}
