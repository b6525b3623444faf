// Diagonal covariances. E measures STRIP vectors of points at once, whose sums are independent. M
// keeps the moments of COMPONENTS x COLUMNS in registers, so each value loaded is used again.
enum { STRIP = 4, COMPONENTS = REGISTERS / 8, COLUMNS = 2 };

static INLINED void measure(const Floats* strip, const float* row, Floats* distances) {
#pragma GCC unroll 2
  for (ptrdiff_t j = 0; j < D; ++j) {
    UNROLLED for (int v = 0; v < STRIP; ++v) {
      const Floats whitened = (strip[j * PITCH + v] - row[MEAN + j]) * row[MATRIX + j];
      distances[v] += whitened * whitened;
    }
  }
}

// The arrays begin at the tile's first component and column.
static INLINED void add_tile(const Floats* columns, const Floats* shares, int vectors,
                             const float* model, double* sums, int components, int width) {
  Floats firsts[COMPONENTS][COLUMNS] = {0}, seconds[COMPONENTS][COLUMNS] = {0};
  for (int v = 0; v < vectors; ++v) {
    UNROLLED for (ptrdiff_t c = 0; c < COMPONENTS; ++c) {
      UNROLLED for (int j = 0; j < COLUMNS; ++j) {
        if (c >= components || j >= width) continue;
        const Floats gap = columns[j * PITCH + v] - model[c * WIDTH + MEAN + j];
        const Floats weighted = shares[c * PITCH + v] * gap;
        firsts[c][j] += weighted;
        seconds[c][j] += weighted * gap;
      }
    }
  }
  UNROLLED for (ptrdiff_t c = 0; c < COMPONENTS; ++c) {
    UNROLLED for (int j = 0; j < COLUMNS; ++j) {
      if (c >= components || j >= width) continue;
      sums[c * WIDTH + MEAN + j] += sum_of_lanes(firsts[c][j]);
      sums[c * WIDTH + MATRIX + j] += sum_of_lanes(seconds[c][j]);
    }
  }
}

static INLINED void add_components(const Floats* columns, const Floats* shares, int vectors,
                                   const float* model, double* sums, int components) {
  for (ptrdiff_t c = 0; c < components; ++c) {
    Floats count = {0};
    for (int v = 0; v < vectors; ++v) count += shares[c * PITCH + v];
    sums[c * WIDTH] += sum_of_lanes(count);
  }
  for (int tile = 0; tile < D / COLUMNS; ++tile) {
    add_tile(columns, shares, vectors, model, sums, components, COLUMNS);
    columns += COLUMNS * PITCH, model += COLUMNS, sums += COLUMNS;
  }
  if (D % COLUMNS) add_tile(columns, shares, vectors, model, sums, components, D % COLUMNS);
}

static void maximise(const Floats* columns, const Floats* shares, int vectors, const float* model,
                     double* sums) {
  for (int tile = 0; tile < K / COMPONENTS; ++tile) {
    add_components(columns, shares, vectors, model, sums, COMPONENTS);
    shares += COMPONENTS * PITCH, model += COMPONENTS * WIDTH, sums += COMPONENTS * WIDTH;
  }
  if (K % COMPONENTS) add_components(columns, shares, vectors, model, sums, K % COMPONENTS);
}
