// Full covariances. Both steps walk a lower triangle in tiles that fit the registers: E takes ROWS
// rows of the whitening matrix at a time, and M a SIDE x SIDE square of the second moments.
enum { STRIP = 2, ROWS = REGISTERS / 4, SIDE = REGISTERS == 32 ? 4 : 3 };

// Adds the squares of `rows` whitened coordinates, from `top` on, to a strip's distances.
static INLINED void whiten(const Floats* strip, const float* row, int top, int rows,
                           Floats* distances) {
  Floats whitened[ROWS][STRIP] = {0};
  for (int j = 0; j < top; ++j) {
    UNROLLED for (int v = 0; v < STRIP; ++v) {
      const Floats gap = strip[j * PITCH + v] - row[MEAN + j];
      UNROLLED for (int i = 0; i < ROWS; ++i) {
        if (i < rows) whitened[i][v] += row[cell(top + i, j)] * gap;
      }
    }
  }
  UNROLLED for (int j = 0; j < ROWS; ++j) {
    if (j >= rows) continue;
    UNROLLED for (int v = 0; v < STRIP; ++v) {
      const Floats gap = strip[(top + j) * PITCH + v] - row[MEAN + top + j];
      UNROLLED for (int i = 0; i < ROWS; ++i) {
        if (j <= i && i < rows) whitened[i][v] += row[cell(top + i, top + j)] * gap;
      }
      distances[v] += whitened[j][v] * whitened[j][v];
    }
  }
}

static INLINED void measure(const Floats* strip, const float* row, Floats* distances) {
  for (int top = 0; top + ROWS <= D; top += ROWS) whiten(strip, row, top, ROWS, distances);
  if (D % ROWS) whiten(strip, row, D - D % ROWS, D % ROWS, distances);
}

// One tile of a component's moments. A tile on the diagonal skips its upper half, and sums the
// first moments and the count instead.
static INLINED void add_tile(const Floats* columns, const Floats* shares, int vectors,
                             const float* mean, double* sums, int top, int rows, int left,
                             int on_diagonal) {
  Floats seconds[SIDE][SIDE] = {0}, firsts[SIDE] = {0}, count = {0};
  for (int v = 0; v < vectors; ++v) {
    Floats gaps[SIDE] = {0};
    UNROLLED for (int j = 0; j < SIDE; ++j) {
      if (!on_diagonal || j < rows) gaps[j] = columns[(left + j) * PITCH + v] - mean[left + j];
    }
    UNROLLED for (int i = 0; i < SIDE; ++i) {
      if (i >= rows) continue;
      const Floats weighted = shares[v] * (columns[(top + i) * PITCH + v] - mean[top + i]);
      firsts[i] += weighted;
      UNROLLED for (int j = 0; j < SIDE; ++j) seconds[i][j] += weighted * gaps[j];
    }
    count += shares[v];
  }
  if (on_diagonal && top == 0) sums[0] += sum_of_lanes(count);
  UNROLLED for (int i = 0; i < SIDE; ++i) {
    if (i >= rows) continue;
    if (on_diagonal) sums[MEAN + top + i] += sum_of_lanes(firsts[i]);
    UNROLLED for (int j = 0; j < SIDE; ++j) {
      if (!on_diagonal || j <= i) sums[cell(top + i, left + j)] += sum_of_lanes(seconds[i][j]);
    }
  }
}

static INLINED void add_rows(const Floats* columns, const Floats* shares, int vectors,
                             const float* mean, double* sums, int top, int rows) {
  for (int left = 0; left < top; left += SIDE) {
    add_tile(columns, shares, vectors, mean, sums, top, rows, left, 0);
  }
  add_tile(columns, shares, vectors, mean, sums, top, rows, top, 1);
}

static void maximise(const Floats* columns, const Floats* shares, int vectors, const float* model,
                     double* sums) {
  for (int c = 0; c < K; ++c, shares += PITCH, model += WIDTH, sums += WIDTH) {
    for (int top = 0; top + SIDE <= D; top += SIDE) {
      add_rows(columns, shares, vectors, model + MEAN, sums, top, SIDE);
    }
    if (D % SIDE) add_rows(columns, shares, vectors, model + MEAN, sums, D - D % SIDE, D % SIDE);
  }
}
