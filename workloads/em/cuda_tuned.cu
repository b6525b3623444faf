// Tuned EM. The shape picks a regime: E and M in one kernel (parts/fused.cuh), or in two
// (parts/apart.cuh). This file holds what they share. D (columns), K (components), FULL
// (covariances, not diagonal ones) and the launch's shape are compile-time constants, so loops over
// them unroll and small arrays live in registers.
//
// Three arrays give each component WIDTH cells: one, then D from MEAN, then a matrix from MATRIX.
//
//   mixture  weight    mean            covariance
//   sums     count     first moments   second moments, both about that mean
//   model    constant  mean            whitening matrix
//
// A log density is constant − ‖whitening·(x − mean)‖². `model` is stored transposed, so that
// neighbouring lanes read neighbouring components. It is padded to PADDED components, with ones
// whose constant is NEVER, so that they take no share of any point.

constexpr unsigned WARP = ~0u;
constexpr int WIDTH = 1 + D + (FULL ? D * D : D), MEAN = 1, MATRIX = 1 + D;
constexpr float NEVER = -3e38f;  // Below any log density.

// A Piece is 4, 2 or 1 floats that load as one instruction: the most that every row is aligned for.
constexpr int PIECE = D % 4 == 0 ? 4 : D % 2 == 0 ? 2 : 1;
struct alignas(4 * PIECE) Piece {
  float at[PIECE];
};

// Where entry (i, j) of the matrix is among a component's cells.
__device__ int cell(int i, int j) { return MATRIX + (FULL ? i * D + j : i); }

// The sum, and below it the maximum, over each group of COUNT adjacent lanes. All of them get it.
template <int COUNT, typename T>
__device__ T sum_over(T value) {
  for (int step = 1; step < COUNT; step *= 2) value += __shfl_xor_sync(WARP, value, step);
  return value;
}

template <int COUNT>
__device__ float max_over(float value) {
  for (int step = 1; step < COUNT; step *= 2) {
    value = fmaxf(value, __shfl_xor_sync(WARP, value, step));
  }
  return value;
}

// Add a warp's part of the mean log-likelihood. Each point is counted by all LANES of its lanes,
// hence the division by LANES.
__device__ void add_log_likelihood(double* mean, double own, double rows) {
  const double total = sum_over<32>(own);
  if (threadIdx.x % 32 == 0) atomicAdd(mean, total / (LANES * rows));
}

#if FUSED
#include "parts/fused.cuh"
#else
#include "parts/apart.cuh"
#endif

// A block owns a component. It refits it from its sums, then factors the covariance in float64 to
// get the whitening matrix. The simple variant gives that to one thread. Here the block shares a
// Gaussian elimination of [covariance | identity], with one barrier for each column. Both halves
// fit in one matrix: the pivots end on its diagonal, and below them the inverse of the unit
// triangular factor.
extern "C" __global__ void finish(const float* start, float* mixture, float* previous, float* model,
                                  double* sums, double* log_likelihoods, int step, double rows,
                                  double reg, double least_reg, double least_count,
                                  double least_pivot) {
  // Work in shared memory if the component fits, and otherwise in its sums, once they are read.
  constexpr bool FITS = WIDTH <= 4096;
  __shared__ double shared_work[FITS ? WIDTH : 1];
  const int c = blockIdx.x, t = threadIdx.x;
  if (c >= K) {
    for (int at = t; at < WIDTH; at += blockDim.x) model[at * PADDED + c] = at ? 0 : NEVER;
    return;
  }
  start += c * WIDTH, mixture += c * WIDTH, previous += c * WIDTH, sums += c * WIDTH;
  double* work = FITS ? shared_work : sums;

  // Refit the weight, mean and covariance. Step 0 takes them from `start` instead.
  const double count = sums[0] + least_count, share = 1 / count;
  for (int at = t; at < WIDTH; at += blockDim.x) {
    const float old = previous[at] = step ? mixture[at] : start[at];
    double value = at ? old + sums[at] * share : count / rows;
    if (at >= MATRIX) {
      const int i = FULL ? (at - MATRIX) / D : at - MATRIX, j = (at - MATRIX) % D;
      const double second = sums[cell(max(i, j), min(i, j))] * share;
      value = second - sums[MEAN + i] * sums[MEAN + j] * share * share;
      if (i == j) value = fabs(value) + fmax(reg, least_reg * second);
    }
    mixture[at] = step ? value : old;
  }
  __syncthreads();
  for (int at = t; at < WIDTH; at += blockDim.x) work[at] = mixture[at];
  __syncthreads();

  // Eliminate. A pivot is kept positive, in case rounding left the covariance indefinite.
  const auto pivot = [&](int i) {
    return fmax(fabs(work[cell(i, i)]), least_pivot * mixture[cell(i, i)]);
  };
  for (int j = 0; j < (FULL ? D - 1 : 0); ++j) {
    for (int m = (j + 1) * D + t; m < D * D; m += blockDim.x) {
      const double factor = work[cell(j, m / D)] / pivot(j);
      work[MATRIX + m] = m % D == j ? -factor : work[MATRIX + m] - factor * work[cell(j, m % D)];
    }
    __syncthreads();
  }

  // Write the model: the whitening matrix and the mean, then the constant.
  for (int m = t; m < WIDTH - MATRIX; m += blockDim.x) {
    const int i = FULL ? m / D : m, j = m % D;
    const double unit = j < i ? work[MATRIX + m] : i == j;
    model[(MATRIX + m) * PADDED + c] = unit * rsqrt(2 * pivot(i));
    if (i == j) model[(MEAN + i) * PADDED + c] = work[MEAN + i];
  }
  if (t < 32) {
    double logs = 0;
    for (int i = t; i < D; i += 32) logs += log(6.283185307179586 * pivot(i));
    logs = sum_over<32>(logs);
    if (t == 0) model[c] = log(work[0]) - logs / 2;
  }
  __syncthreads();
  for (int at = t; at < WIDTH; at += blockDim.x) sums[at] = 0;
  if (c == 0 && t == 0) log_likelihoods[step] = 0;
}
