// Three loops an iteration. Beyond the border, a pixel's neighbour is the pixel itself.

// Returns q0², the square of the region's coefficient of variation.
float statistics(const float* source, int cols, int corner, int width, int area) {
  double sum = 0, square = 0;
#pragma acc parallel loop gang worker vector reduction(+ : sum, square) deviceptr(source)
  for (int i = 0; i < area; ++i) {
    double j = source[corner + i / width * cols + i % width];
    sum += j;
    square += j * j;
  }
  double mean = sum / area;
  return (square / area - mean * mean) / (mean * mean);
}

void coefficient(const float* source, float* c, float speckle, int rows, int cols) {
#pragma acc parallel loop gang worker vector deviceptr(source, c)
  for (int i = 0; i < rows * cols; ++i) {
    int row = i / cols, col = i % cols;
    float j = source[i];
    float north = source[row > 0 ? i - cols : i], south = source[row < rows - 1 ? i + cols : i];
    float west = source[col > 0 ? i - 1 : i], east = source[col < cols - 1 ? i + 1 : i];
    float dn = north - j, ds = south - j, dw = west - j, de = east - j;
    float total = dn + ds + dw + de, around = north + south + west + east;
    float variation = 8 * (dn * dn + ds * ds + dw * dw + de * de) - total * total;
    float local = variation / (around * around);
    float unbounded = speckle * (1 + speckle) / (speckle * speckle + local);
    c[i] = speckle > 0 ? (unbounded < 1 ? unbounded : 1) : 0;
  }
}

// What flows between two pixels takes the c of the one to the south or east.
void update(const float* source, const float* c, float* target, float rate, int rows, int cols) {
#pragma acc parallel loop gang worker vector deviceptr(source, c, target)
  for (int i = 0; i < rows * cols; ++i) {
    int row = i / cols, col = i % cols;
    int north = row > 0 ? i - cols : i, south = row < rows - 1 ? i + cols : i;
    int west = col > 0 ? i - 1 : i, east = col < cols - 1 ? i + 1 : i;
    float j = source[i];
    float dn = source[north] - j, ds = source[south] - j;
    float dw = source[west] - j, de = source[east] - j;
    target[i] = j + rate * (c[i] * (dn + dw) + c[south] * ds + c[east] * de);
  }
}
