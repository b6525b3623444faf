// The threads share the rows. A row's two ends are done apart, so that the loop between them has no
// branch, and the compiler vectorises it.
static float moved(float centre, float around, float rate) {
  return centre + rate * (around - 4 * centre);
}

void step(const float* source, float* target, int rows, int columns, float rate) {
#pragma omp parallel for
  for (int i = 0; i < rows; ++i) {
    const float* row = source + i * columns;
    const float *north = i > 0 ? row - columns : row, *south = i < rows - 1 ? row + columns : row;
    float* out = target + i * columns;
    const int last = columns - 1, inward = columns > 1;
    out[0] = moved(row[0], north[0] + south[0] + row[0] + row[inward], rate);
    for (int j = 1; j < last; ++j)
      out[j] = moved(row[j], north[j] + south[j] + row[j - 1] + row[j + 1], rate);
    out[last] = moved(row[last], north[last] + south[last] + row[last - inward] + row[last], rate);
  }
}
