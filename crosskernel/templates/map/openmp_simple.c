// The threads share the rows, and each walks along its own.
#include <math.h>

void apply(const float* matrix, float* result, int rows, int columns) {
#pragma omp parallel for
  for (int row = 0; row < rows; ++row) {
    const float* x = matrix + row * columns;
    float* y = result + row * columns;
    for (int j = 0; j < columns; ++j) y[j] = 1 / (1 + expf(-x[j]));
  }
}
