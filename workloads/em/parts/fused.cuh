// Few components and short points. A lane owns a component, whose parameters and sums stay in its
// registers for the whole launch. LANES lanes read the same point and normalise their scores by
// shuffles, so the shares never reach memory and E's differences serve M too.

constexpr int SLOTS = BLOCK / LANES, STAGED = SLOTS * TURNS;  // Points at once, and in a round.

__device__ int first_column(int i) { return FULL ? 0 : i; }

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT)
    fused(const float* __restrict__ points, const float* __restrict__ model, double* sums,
          double* log_likelihoods, int step, double rows, int n) {
  __shared__ __align__(16) float staged[STAGED * D];
  __shared__ float table[BLOCK / 32][LANES * (WIDTH | 1)];  // An odd pitch spreads the banks.
  const int c = threadIdx.x % LANES, slot = threadIdx.x / LANES;
  float own[WIDTH], sum[WIDTH] = {};  // Cells above the diagonal are never read, and cost nothing.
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
      float tops = 0, totals = 1;
#pragma unroll
      for (int b = 0; b < BATCH; ++b) {  // One point's arithmetic hides another's shuffles.
        const int p = (turn + b) * SLOTS + slot;
        alignas(16) float gap[D];
#pragma unroll
        for (int j = 0; j < D; j += PIECE) *(Piece*)&gap[j] = *(const Piece*)&staged[p * D + j];
        float distance = 0;
#pragma unroll
        for (int i = 0; i < D; ++i) {
          gap[i] -= own[MEAN + i];
          float whitened = own[cell(i, i)] * gap[i];
#pragma unroll
          for (int j = first_column(i); j < i; ++j) whitened += own[cell(i, j)] * gap[j];
          distance += whitened * whitened;
        }
        const float score = own[0] - distance, top = max_over<LANES>(score);
        const float power = __expf(score - top), total = sum_over<LANES>(power);
        const float share = p < count ? __fdividef(power, total) : 0;
        if (p < count) tops += top, totals *= total;
        sum[0] += share;
#pragma unroll
        for (int i = 0; i < D; ++i) {
          const float weighted = share * gap[i];
          sum[MEAN + i] += weighted;
#pragma unroll
          for (int j = first_column(i); j <= i; ++j) sum[cell(i, j)] += weighted * gap[j];
        }
      }
      log_likelihood += tops + __logf(totals);
    }
  }

  add_log_likelihood(&log_likelihoods[step], log_likelihood, rows);
#pragma unroll
  for (int at = 0; at < WIDTH; ++at) {
    if (FULL && at >= MATRIX && (at - MATRIX) % D > (at - MATRIX) / D) continue;
    for (int gap = LANES; gap < 32; gap *= 2) sum[at] += __shfl_xor_sync(WARP, sum[at], gap);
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
