// Three loops an iteration, each with its rows shared among the threads. The coefficients go to
// memory in between. Beyond the border, a neighbour is the pixel itself.

// q0² = variance/mean² over the region, which excludes `bottom` and `right`.
float statistics(const float* source, int cols, int top, int bottom, int left, int right) {
  double sum = 0, squares = 0;
#pragma omp parallel for reduction(+ : sum, squares)
  for (int row = top; row < bottom; ++row) {
    for (int col = left; col < right; ++col) {
      double j = source[row * cols + col];
      sum += j;
      squares += j * j;
    }
  }
  double area = (bottom - top) * (right - left), mean = sum / area;
  return (squares / area - mean * mean) / (mean * mean);
}

void coefficient(const float* source, float* c, float speckle, int rows, int cols) {
#pragma omp parallel for
  for (int row = 0; row < rows; ++row) {
    for (int col = 0; col < cols; ++col) {
      int i = row * cols + col;
      float j = source[i];
      float north = source[row > 0 ? i - cols : i], south = source[row < rows - 1 ? i + cols : i];
      float west = source[col > 0 ? i - 1 : i], east = source[col < cols - 1 ? i + 1 : i];
      float dn = north - j, ds = south - j, dw = west - j, de = east - j;
      float total = dn + ds + dw + de, around = north + south + west + east;
      float variation = 8 * (dn * dn + ds * ds + dw * dw + de * de) - total * total;
      float local = variation / (around * around);
      float unclipped = speckle > 0 ? speckle * (1 + speckle) / (speckle * speckle + local) : 0;
      c[i] = unclipped < 1 ? unclipped : 1;
    }
  }
}

// What flows between two pixels takes the c of the one to the south or east.
void update(const float* source, const float* c, float* target, float rate, int rows, int cols) {
#pragma omp parallel for
  for (int row = 0; row < rows; ++row) {
    for (int col = 0; col < cols; ++col) {
      int i = row * cols + col;
      int north = row > 0 ? i - cols : i, south = row < rows - 1 ? i + cols : i;
      int west = col > 0 ? i - 1 : i, east = col < cols - 1 ? i + 1 : i;
      float j = source[i];
      float dn = source[north] - j, ds = source[south] - j;
      float dw = source[west] - j, de = source[east] - j;
      target[i] = j + rate * (c[i] * (dn + dw) + c[south] * ds + c[east] * de);
    }
  }
}
