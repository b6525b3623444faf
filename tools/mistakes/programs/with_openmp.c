// A thread owns a stretch of the rows. The first loop ends with a barrier.
void percentages(const float* x, float* totals, float* percent, int rows, int columns) {
#pragma omp parallel
  {
#pragma omp for reduction(+ : totals[ : columns])
    for (int row = 0; row < rows; ++row)
      for (int column = 0; column < columns; ++column) totals[column] += x[row * columns + column];
#pragma omp for
    for (int row = 0; row < rows; ++row)
      for (int column = 0; column < columns; ++column)
        percent[row * columns + column] = 100.0f * x[row * columns + column] / totals[column];
  }
}
