// Each thread takes one stretch of the bytes, and adds 1 to each one's bin. The addition is atomic,
// because the bins are shared, and their cache lines pass from core to core.
void histogram(const unsigned char* values, int* counts, int count) {
  for (int bin = 0; bin < 256; ++bin) counts[bin] = 0;
#pragma omp parallel for
  for (int i = 0; i < count; ++i) {
#pragma omp atomic
    ++counts[values[i]];
  }
}
