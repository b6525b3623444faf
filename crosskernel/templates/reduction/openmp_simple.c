// The threads share the rows. Each adds to its own copy of the sums, and the reduction clause adds
// up the copies. They are on the threads' stacks, so a wide matrix is taken a band at a time.
enum { BAND = 4096 };

void reduce(const float* x, double* sums, int rows, int columns) {
  for (int first = 0; first < columns; first += BAND) {
    const int width = columns - first < BAND ? columns - first : BAND;
    double* band = sums + first;
#pragma omp parallel for reduction(+ : band[ : width])
    for (int i = 0; i < rows; ++i) {
      const float* row = x + i * columns + first;
      for (int j = 0; j < width; ++j) band[j] += row[j] * row[j];
    }
  }
}
