// The `fused` regime: E and M in one kernel, for few components of few columns.
//
// A lane owns a component, whose parameters and sums stay in its registers for the whole launch.
// LANES adjacent lanes read the same point, each scores it against its own component, and shuffles
// turn the scores into shares. So the shares never reach memory, and M reuses the differences x −
// mean that E has just computed.

// A block works on SLOTS points at once, and copies STAGED points to shared memory in each round.
constexpr int SLOTS = BLOCK / LANES, STAGED = SLOTS * TURNS;

// Where row i of a covariance starts: it is the lower triangle, or just the diagonal.
__device__ int first_column(int i) { return FULL ? 0 : i; }

// E: ‖whitening·(x − mean)‖² for the lane's component. `gap` comes in as x, and leaves as x − mean.
__device__ float whitened_distance(const float (&own)[WIDTH], float (&gap)[D]) {
  float distance = 0;
#pragma unroll
  for (int i = 0; i < D; ++i) {
    gap[i] -= own[MEAN + i];
    float whitened = own[cell(i, i)] * gap[i];
#pragma unroll
    for (int j = first_column(i); j < i; ++j) whitened += own[cell(i, j)] * gap[j];
    distance += whitened * whitened;
  }
  return distance;
}

// M: add a point's share to the count, and to the first and second moments about the mean.
__device__ void add_moments(float share, const float (&gap)[D], float (&sum)[WIDTH]) {
  sum[0] += share;
#pragma unroll
  for (int i = 0; i < D; ++i) {
    const float weighted = share * gap[i];
    sum[MEAN + i] += weighted;
#pragma unroll
    for (int j = first_column(i); j <= i; ++j) sum[cell(i, j)] += weighted * gap[j];
  }
}

// Total the block's sums, by shuffles within a warp and then through shared memory, so that each
// cell costs the block one atomic addition. Cells above the diagonal are skipped.
__device__ void flush_sums(float (&sum)[WIDTH], int c,
                           float (&table)[BLOCK / 32][LANES * (WIDTH | 1)], double* sums) {
#pragma unroll
  for (int at = 0; at < WIDTH; ++at) {
    if (FULL && at >= MATRIX && (at - MATRIX) % D > (at - MATRIX) / D) continue;
    for (int step = LANES; step < 32; step *= 2) sum[at] += __shfl_xor_sync(WARP, sum[at], step);
    if (threadIdx.x % 32 < LANES) table[threadIdx.x / 32][c * (WIDTH | 1) + at] = sum[at];
  }
  __syncthreads();
  for (int i = threadIdx.x; i < K * WIDTH; i += BLOCK) {
    const int m = i % WIDTH - MATRIX;
    if (FULL && m >= 0 && m % D > m / D) continue;
    double total = 0;
    for (int warp = 0; warp < BLOCK / 32; ++warp) {
      total += table[warp][i / WIDTH * (WIDTH | 1) + i % WIDTH];
    }
    atomicAdd(&sums[i], total);
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT)
    fused(const float* __restrict__ points, const float* __restrict__ model, double* sums,
          double* log_likelihoods, int step, double rows, int n) {
  __shared__ __align__(16) float staged[STAGED * D];
  // For flush_sums. Rows are an odd number of floats apart, so lanes write to different banks.
  __shared__ float table[BLOCK / 32][LANES * (WIDTH | 1)];
  const int c = threadIdx.x % LANES, slot = threadIdx.x / LANES;
  // The component's row of the model, and its sums. The compiler drops cells above the diagonal.
  float own[WIDTH], sum[WIDTH] = {};
#pragma unroll
  for (int at = 0; at < WIDTH; ++at) own[at] = model[at * PADDED + c];
  double log_likelihood = 0;

  for (int first = blockIdx.x * STAGED; first < n; first += gridDim.x * STAGED) {
    const int count = min(STAGED, n - first);
    __syncthreads();
#pragma unroll 4
    for (int i = threadIdx.x; i < STAGED * D / PIECE; i += BLOCK) {
      const Piece* source = (const Piece*)&points[first * D];
      ((Piece*)staged)[i] = source[i < count * D / PIECE ? i : i % (D / PIECE)];
    }
    __syncthreads();

#pragma unroll 1
    for (int turn = 0; turn * SLOTS < count; turn += BATCH) {
      // A point's log-likelihood is top + log(total). Multiplying the totals lets a batch share one
      // logarithm.
      float tops = 0, totals = 1;
#pragma unroll
      for (int b = 0; b < BATCH; ++b) {  // Unrolled, to hide the shuffles' latency.
        const int p = (turn + b) * SLOTS + slot;
        alignas(16) float gap[D];
#pragma unroll
        for (int j = 0; j < D; j += PIECE) *(Piece*)&gap[j] = *(const Piece*)&staged[p * D + j];
        const float distance = whitened_distance(own, gap);
        const float score = own[0] - distance, top = max_over<LANES>(score);
        const float power = __expf(score - top), total = sum_over<LANES>(power);
        const float share = p < count ? __fdividef(power, total) : 0;
        if (p < count) tops += top, totals *= total;
        add_moments(share, gap, sum);
      }
      log_likelihood += tops + __logf(totals);
    }
  }

  add_log_likelihood(&log_likelihoods[step], log_likelihood, rows);
  flush_sums(sum, c, table, sums);
}
