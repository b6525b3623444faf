// The reduction clause gives each thread its own copy of the bins, and adds them up at the end.
void histogram(const unsigned char* values, int* counts, int count) {
  for (int bin = 0; bin < 256; ++bin) counts[bin] = 0;
#pragma omp parallel for reduction(+ : counts[ : 256])
  for (int i = 0; i < count; ++i) ++counts[values[i]];
}
