// The `apart` regime, for any shape: E writes the shares to global memory, and M reads them.
//
// Both kernels give a thread a small tile of results in registers, as a fast matrix product does.
// Each 16-byte load then feeds dozens of operations, where the simple variant's loads feed one or
// two.

struct alignas(16) Four {
  float at[4];
};

// Coordinates j to j + 3. Those past the end are zeros, and results made from them are never
// stored.
__device__ Four load_four(const float* __restrict__ row, int j) {
  Four four;
#pragma unroll
  for (int e = 0; e < 4; e += PIECE) {
    *(Piece*)&four.at[e] = D % 4 == 0 || j + e < D ? *(const Piece*)&row[j + e] : Piece{};
  }
  return four;
}

// Add to ‖whitening·(x − mean)‖², for a tile of HELD points by four components. With full
// covariances, a call adds the square from row i of the triangular whitening matrix. With diagonal
// ones, a single call with i = D − 1 adds all columns.
__device__ void add_squares(const float* const (&point)[HELD], const float* __restrict__ model,
                            int i, float (&distance)[HELD][4]) {
  float whitened[HELD][4] = {};
#pragma unroll 1
  for (int first = 0; first <= i; first += 4) {
    Four x[HELD];
#pragma unroll
    for (int p = 0; p < HELD; ++p) x[p] = load_four(point[p], first);
#pragma unroll
    for (int e = 0; e < 4; ++e) {
      const int j = first + e;
      if (D % 4 && j >= D) break;
      const Four mean = *(const Four*)&model[(MEAN + j) * PADDED];
      const Four scale = *(const Four*)&model[cell(FULL ? i : j, j) * PADDED];
#pragma unroll
      for (int m = 0; m < 4 * HELD; ++m) {
        const float term = (x[m / 4].at[e] - mean.at[m % 4]) * scale.at[m % 4];
        if (FULL) whitened[m / 4][m % 4] += term;
        if (!FULL) distance[m / 4][m % 4] += term * term;
      }
    }
  }
#pragma unroll
  for (int m = 0; m < (FULL ? 4 * HELD : 0); ++m) {
    distance[m / 4][m % 4] += whitened[m / 4][m % 4] * whitened[m / 4][m % 4];
  }
}

// E. LANES lanes share HELD points, and each lane scores four components at a time. A score becomes
// a share only once all of its point's scores are known, so until then it is parked in `shares`.
// Only the thread that wrote it reads it back, so no barrier is needed.
extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT)
    expect(const float* __restrict__ points, const float* __restrict__ model, float* shares,
           double* log_likelihoods, int step, double rows, int n) {
  constexpr int SLOTS = BLOCK / LANES, GROUP = 4 * LANES;
  const int own = threadIdx.x % LANES * 4, first = blockIdx.x * SLOTS * HELD + threadIdx.x / LANES;
  const float* point[HELD];
  float top[HELD], distance[HELD][4];
#pragma unroll
  for (int p = 0; p < HELD; ++p)
    point[p] = points + min(first + p * SLOTS, n - 1) * D, top[p] = NEVER;

  Four scores[HELD];  // The last group's scores stay here, and are never parked.
#pragma unroll 1
  for (int c = own; c < PADDED; c += GROUP) {
#pragma unroll
    for (int m = 0; m < 4 * HELD; ++m) distance[m / 4][m % 4] = 0;
#pragma unroll 1
    for (int i = FULL ? 0 : D - 1; i < D; ++i) add_squares(point, model + c, i, distance);
    const Four constant = *(const Four*)&model[c];
#pragma unroll
    for (int p = 0; p < HELD; ++p) {
      for (int e = 0; e < 4; ++e) {
        top[p] = fmaxf(top[p], scores[p].at[e] = constant.at[e] - distance[p][e]);
      }
      const int row = first + p * SLOTS;
      if (c + GROUP < PADDED && row < n) *(Four*)&shares[row * PADDED + c] = scores[p];
    }
  }

  // Softmax: a share is exp(score − highest score), over the total of those for its point.
  double log_likelihood = 0;
#pragma unroll
  for (int p = 0; p < HELD; ++p) {
    const bool inside = first + p * SLOTS < n;
    Four* row = (Four*)&shares[min(first + p * SLOTS, n - 1) * PADDED + own];
    const int waiting = inside ? PADDED / GROUP - 1 : 0;
    const float most = max_over<LANES>(top[p]);
    float total = 0;
    for (int g = 0; g < waiting; ++g) {
      for (const float score : Four(row[g * LANES]).at) total += __expf(score - most);
    }
    for (float& score : scores[p].at) total += score = __expf(score - most);
    total = sum_over<LANES>(total);
    if (!inside) continue;
    const float scale = __fdividef(1, total);
    for (int g = 0; g < waiting; ++g) {
      Four four = row[g * LANES];
      for (float& score : four.at) score = __expf(score - most) * scale;
      row[g * LANES] = four;
    }
    for (float& power : scores[p].at) power *= scale;
    row[waiting * LANES] = scores[p];
    log_likelihood += most + __logf(total);
  }
  add_log_likelihood(&log_likelihoods[step], log_likelihood, rows);
}

__device__ void prefetch(const float* at) { asm volatile("prefetch.global.L1 [%0];" ::"l"(at)); }

// M. A thread walks a run of RUN rows with a 4 × 4 tile of sums in registers, and uses atomics only
// at the end. With diagonal covariances the tile is components by columns. With full ones it is a
// piece of one component's lower triangle. Neighbouring threads have other tiles of the same run,
// so they read the same rows.
extern "C" __global__ void __launch_bounds__(BLOCK)
    maximise(const float* __restrict__ points, const float* __restrict__ model,
             const float* __restrict__ shares, double* sums, int n) {
  constexpr int AHEAD = 16, ACROSS = (D + 3) / 4;
  constexpr int BLOCKS = FULL ? ACROSS * (ACROSS + 1) / 2 : ACROSS;
  const long long thread = (long long)blockIdx.x * BLOCK + threadIdx.x;
  if (thread / TILES * RUN >= n) return;
  const int first = thread / TILES * RUN, count = min(RUN, n - first), tile = thread % TILES;
  const int c = tile / BLOCKS * (FULL ? 1 : 4);
  int i = 0, j = tile % BLOCKS * 4;
  while (FULL && j > i) i += 4, j -= i;  // The tile's corner in the triangle.

  // Index [r][e] is row r and column e of the tile. A full covariance also needs its rows' means.
  float mean[4][4], row_mean[4], counts[4] = {}, firsts[4][4] = {}, seconds[4][4] = {};
#pragma unroll
  for (int m = 0; m < 16; ++m) {
    mean[m / 4][m % 4] = model[(MEAN + min(j + m % 4, D - 1)) * PADDED + c + (FULL ? 0 : m / 4)];
    row_mean[m / 4] = model[(MEAN + min(i + m / 4, D - 1)) * PADDED + c];
  }
  points += first * D, shares += first * PADDED + c;
  const auto add_row = [&] {
    const Four x = load_four(points, j), other = FULL ? load_four(points, i) : *(const Four*)shares;
#pragma unroll
    for (int r = 0; r < 4; ++r) {
      const float share = FULL ? *shares : other.at[r];
      counts[r] += share;
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        const float gap = x.at[e] - mean[r][e], weighted = share * gap;
        firsts[r][e] += weighted;
        seconds[r][e] += weighted * (FULL ? other.at[r] - row_mean[r] : gap);
      }
    }
    points += D, shares += PADDED;
  };
  // Prefetch rows into the cache AHEAD of their use. Ordinary early loads would not do, because the
  // compiler moves each to just before its use.
  int p = 0;
#pragma unroll 4
  for (; p < count - AHEAD; ++p) {
    prefetch(points + AHEAD * D + j), prefetch(shares + AHEAD * PADDED);
    add_row();
  }
#pragma unroll 4
  for (; p < count; ++p) add_row();

#pragma unroll
  for (int r = 0; r < 4; ++r) {
    if (FULL ? i + r >= D : c + r >= K) break;
    double* own = sums + (FULL ? c : c + r) * WIDTH;
    const bool leads = !FULL || (r == 0 && i == j);  // One tile adds each count and first moment.
    if (leads && j == 0) atomicAdd(own, (double)counts[r]);
#pragma unroll
    for (int e = 0; e < 4; ++e) {
      if (j + e >= D) break;
      if (leads) atomicAdd(&own[MEAN + j + e], (double)firsts[r][e]);
      atomicAdd(&own[cell(FULL ? i + r : j + e, j + e)], (double)seconds[r][e]);
    }
  }
}
