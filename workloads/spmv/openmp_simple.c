// Each thread takes an equal number of rows, and sums each row's terms in order.
void multiply(const int* starts, const int* columns, const T* values, const T* x, T* y, int rows) {
#pragma omp parallel for
  for (int row = 0; row < rows; ++row) {
    T sum = 0;
    for (int i = starts[row]; i < starts[row + 1]; ++i) sum += values[i] * x[columns[i]];
    y[row] = sum;
  }
}
