// With many queries, skimming is a matrix product: |q - r|^2 = |q|^2 + |r|^2 - 2 q.r, for one
// multiply-add a column. Each vector lane holds a query. The scores |r|^2 - 2 q.r of STRIP vectors
// against GROUP references stay in registers, and are compared with the queries' bars there.
//
// Scores lose digits that differences keep. So both sides are taken about an origin among the
// queries, and both squared lengths are lowered by ROUNDING, which is more than can be lost.
//
// GROUP * STRIP scores fill three quarters of the registers. A tile of queries and a block of
// references share the first-level cache.
enum { STRIP = REGISTERS / 8, TILE = STRIP * LANES, GROUP = 6, BLOCK = 16 * GROUP };

// The median of three queries, which no single outlier can move.
static void choose_origin(const float* queries, ptrdiff_t m, float* origin) {
  for (int j = 0; j < D; ++j) {
    const float a = queries[j], b = queries[m / 2 * D + j], c = queries[(m - 1) * D + j];
    origin[j] = fmaxf(fminf(a, b), fminf(fmaxf(a, b), c));
  }
}

static inline float lowered_norm(const float* row, const float* origin) {
  return squared(row, origin) * (1 - ROUNDING);
}

// Gives each query's least score in a group, and returns whether any is within its bar.
static inline int skim(const Floats* tile, const float* group, const float* norms,
                       const Floats* bars, Floats* least) {
  Floats scores[GROUP][STRIP];
#pragma GCC unroll 16
  for (int r = 0; r < GROUP; ++r) {
#pragma GCC unroll 16
    for (int v = 0; v < STRIP; ++v) scores[r][v] = norms[r] - (Floats){0};
  }
#pragma GCC unroll 2
  for (int j = 0; j < D; ++j) {
#pragma GCC unroll 16
    for (int r = 0; r < GROUP; ++r) {
#pragma GCC unroll 16
      for (int v = 0; v < STRIP; ++v) scores[r][v] += tile[j * STRIP + v] * group[r * D + j];
    }
  }
  Ints within = {0};
#pragma GCC unroll 16
  for (int v = 0; v < STRIP; ++v) {
#pragma GCC unroll 16
    for (int r = 1; r < GROUP; ++r) scores[0][v] = lesser(scores[0][v], scores[r][v]);
    least[v] = scores[0][v];
    within |= scores[0][v] <= bars[v];
  }
  int any = 0;
#pragma omp simd reduction(| : any)
  for (int lane = 0; lane < LANES; ++lane) any |= within[lane];
  return any;
}

static void search_slab(const float* references, int first, int n, const float* queries, int m,
                        uint64_t* heaps, int k, void* own) {
  const ptrdiff_t padded = (m + TILE - 1) / TILE * TILE;
  float *tiles = own, *bars = tiles + padded * D, *query_norms = bars + padded;
  float* restrict block = query_norms + padded, * restrict origin = block + BLOCK * D;
  float norms[BLOCK];
  choose_origin(queries, m, origin);
  // A tile holds -2q, column by column. Lanes beyond the last query get a bar that nothing passes.
  for (ptrdiff_t q = 0; q < padded; ++q) {
    const float* query = q < m ? queries + q * D : origin;
    float* lane = tiles + q / TILE * TILE * D + q % TILE;
    for (int j = 0; j < D; ++j) lane[j * TILE] = -2 * (query[j] - origin[j]);
    query_norms[q] = lowered_norm(query, origin);
    bars[q] = q < m ? reach(heaps + q * k) - query_norms[q] : -INFINITY;
  }

  for (ptrdiff_t start = 0; start < n; start += BLOCK) {
    const int count = n - start < BLOCK ? n - start : BLOCK;
    for (int r = 0; r < BLOCK; ++r) {
      const float* reference = references + (start + (r < count ? r : count - 1)) * D;
      for (int j = 0; j < D; ++j) block[r * D + j] = reference[j] - origin[j];
      norms[r] = lowered_norm(reference, origin);
    }
    for (ptrdiff_t top = 0; top < m; top += TILE) {
      for (int r = 0; r < count; r += GROUP) {
        const float* group = references + (start + r) * D;
        // Ask for the next block a group at a time, so that it arrives behind the arithmetic.
        if (top == 0 && start + 2 * BLOCK <= n) {
          for (int at = 0; at < GROUP * D; at += 16)
            __builtin_prefetch(group + BLOCK * D + at, 0, 2);
        }
        _Alignas(Floats) float least[TILE];
        const Floats* tile = (Floats*)(tiles + top * D);
        if (!skim(tile, block + r * D, norms + r, (Floats*)(bars + top), (Floats*)least)) continue;
        const int rows = count - r < GROUP ? count - r : GROUP;
        for (ptrdiff_t q = top; q < top + TILE; ++q) {
          if (!(least[q - top] <= bars[q])) continue;
          settle(group, first + start + r, rows, queries + q * D, heaps + q * k, k);
          bars[q] = reach(heaps + q * k) - query_norms[q];
        }
      }
    }
  }
}
