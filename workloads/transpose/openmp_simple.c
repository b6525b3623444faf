// A thread owns a band of the source's rows. It reads along them, but writes down the target's
// columns, so each element lands in a different cache line. T is the type of an element.
void transpose(const T* source, T* target, int rows, int columns, int turns) {
#pragma omp parallel
  for (int turn = 0; turn < turns; ++turn) {
#pragma omp for
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        target[column * rows + row] = source[row * columns + column];
      }
    }
  }
}
