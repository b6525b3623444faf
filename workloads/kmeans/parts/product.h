// With many columns and centres, labelling is a matrix product. The score |c|^2 - 2 x.c ranks the
// centres as the distance does, for one multiply-add a column. The scores of STRIP vectors of
// points against GROUP centres stay in registers, so each value loaded is used several times.
//
// Scores lose digits that distances keep. Points and centres are therefore taken about an origin
// near the data, and a point whose two best scores are within their rounding error is left to be
// measured directly.
enum { STRIP = REGISTERS / 8 < VECTORS ? REGISTERS / 8 : VECTORS };

// A score errs by less than ROUNDING * (|x|^2 + |c|^2): D roundings in the product, and a few more.
static const float ROUNDING = (D + 10) * 0x1p-24f;

// A centre's row of `weights` is -2c, and then |c|^2 less its share of the error, so that no score
// is too high on the centre's account. Rows that fill up the last group can never win.
static void weigh(const float* centres, float* origin, float* weights, int k) {
  // The origin is the centres' mean. Summing about the first keeps a constant column exact.
  for (int j = 0; j < D; ++j) origin[j] = 0;
  for (ptrdiff_t c = 0; c < k; ++c) {
    for (int j = 0; j < D; ++j) origin[j] += centres[c * D + j] - centres[j];
  }
  for (int j = 0; j < D; ++j) origin[j] = centres[j] + origin[j] / k;
  for (ptrdiff_t c = 0; c < (k + GROUP - 1) / GROUP * GROUP; ++c) {
    double norm = 0;
#pragma omp simd reduction(+ : norm)
    for (int j = 0; j < D; ++j) {
      const float centred = centres[(c < k ? c : 0) * D + j] - origin[j];
      weights[c * (D + 1) + j] = -2 * centred;
      norm += (double)centred * centred;
    }
    weights[c * (D + 1) + D] = c < k ? norm * (1 - ROUNDING) : INFINITY;
  }
}

// Labels STRIP vectors of a centred tile, and gives the lead of each best score over the next.
static void score_strip(const Floats* strip, const float* weights, int k, Ints* best,
                        Floats* lead) {
  Floats first[STRIP], second[STRIP];
  for (int v = 0; v < STRIP; ++v) {
    first[v] = second[v] = (Floats){0} + INFINITY;
    best[v] = (Ints){0};
  }
  for (int group = 0; group < k; group += GROUP, weights += GROUP * (D + 1)) {
    Floats products[GROUP][STRIP] = {0};
#pragma GCC unroll 1
    for (int j = 0; j < D; ++j) {
#pragma GCC unroll 16
      for (int c = 0; c < GROUP; ++c) {
#pragma GCC unroll 16
        for (int v = 0; v < STRIP; ++v) {
          products[c][v] += strip[j * VECTORS + v] * weights[c * (D + 1) + j];
        }
      }
    }
#pragma GCC unroll 16
    for (int v = 0; v < STRIP; ++v) {
      Ints label = best[v];
#pragma GCC unroll 16
      for (int c = 0; c < GROUP; ++c) {
        const Floats score = products[c][v] + weights[c * (D + 1) + D];
        label = where_less(score, first[v], (Ints){0} + (group + c), label);
        second[v] = lesser(second[v], greater(score, first[v]));
        first[v] = lesser(first[v], score);
      }
      best[v] = label;
    }
  }
  for (int v = 0; v < STRIP; ++v) lead[v] = second[v] - first[v];
}

// Labels a tile's points, with -1 where rounding leaves the label in doubt. It centres the tile.
static void label_by_scores(Floats* tile, const float* origin, const float* weights, int k,
                            Ints* best) {
  Floats norms[VECTORS] = {0}, lead[VECTORS];
  for (int j = 0; j < D; ++j) {
    for (int v = 0; v < VECTORS; ++v) {
      const Floats centred = tile[j * VECTORS + v] -= origin[j];
      norms[v] += centred * centred;
    }
  }
  for (int v = 0; v < VECTORS; v += STRIP) score_strip(tile + v, weights, k, best + v, lead + v);
  for (int v = 0; v < VECTORS; ++v) {
    for (int lane = 0; lane < LANES; ++lane) {
      norms[v][lane] += weights[(ptrdiff_t)best[v][lane] * (D + 1) + D];
    }
    best[v] |= ~(lead[v] > 2 * ROUNDING / (1 - 2 * ROUNDING) * norms[v] + FLT_MIN);
  }
}
