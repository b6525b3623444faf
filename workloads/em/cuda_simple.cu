// E has a thread for each point, M one for each sum in each slab of rows, and the finish one for
// each component. D, K and FULL are compile-time constants. The sums are doubles, since a float
// stops growing long before a million points are added.

// A row of a mixture is a weight, a mean and a covariance; of `sums`, a count and moments about
// that mean; and of `model`, a log constant, the mean and the inverse of the covariance's root.
constexpr int WIDTH = 1 + D + (FULL ? D * D : D), MEAN = 1, MATRIX = 1 + D;

__device__ int cell(int i, int j) { return MATRIX + (FULL ? i * D + j : i); }

__device__ float log_density(const float* point, const float* row) {
  float distance = 0;
  for (int i = 0; i < D; ++i) {
    float whitened = 0;
    for (int j = FULL ? 0 : i; j <= i; ++j) {
      whitened += row[cell(i, j)] * (point[j] - row[MEAN + j]);
    }
    distance += whitened * whitened;
  }
  return row[0] - distance / 2;
}

extern "C" __global__ void expect(const float* points, const float* model, float* shares,
                                  double* log_likelihoods, int step, double rows, int n) {
  __shared__ double of_block;
  if (threadIdx.x == 0) of_block = 0;
  __syncthreads();
  const int p = blockIdx.x * blockDim.x + threadIdx.x;
  if (p < n) {
    float* own = shares + p * K;
    float top = -3e38f, total = 0;
    for (int c = 0; c < K; ++c) {
      own[c] = log_density(points + p * D, model + c * WIDTH);
      top = fmaxf(top, own[c]);
    }
    for (int c = 0; c < K; ++c) {
      own[c] = expf(own[c] - top);
      total += own[c];
    }
    for (int c = 0; c < K; ++c) own[c] /= total;
    atomicAdd(&of_block, (double)(top + logf(total)));
  }
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(&log_likelihoods[step], of_block / rows);
}

extern "C" __global__ void maximise(const float* points, const float* model, const float* shares,
                                    double* sums, int slab, int n) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= K * WIDTH) return;
  const int c = at / WIDTH, m = at % WIDTH - MATRIX;
  // The columns that this sum multiplies, with -1 for none.
  const int i = m < 0 ? m + D : FULL ? m / D : m, j = m < 0 ? -1 : m % D;
  if (j > i) return;
  const float* mean = model + c * WIDTH + MEAN;
  const int first = blockIdx.y * slab, last = min(first + slab, n);
  double total = 0;
  for (int p = first; p < last; ++p) {
    float term = shares[p * K + c];
    if (i >= 0) term *= points[p * D + i] - mean[i];
    if (j >= 0) term *= points[p * D + j] - mean[j];
    total += term;
  }
  atomicAdd(&sums[at], total);
}

__device__ void refit(float* row, const double* sums, double rows, double reg, double least_reg,
                      double least_count) {
  const double count = sums[0] + least_count;
  row[0] = count / rows;
  for (int i = 0; i < D; ++i) {
    const double shift = sums[MEAN + i] / count;
    row[MEAN + i] += shift;
    for (int j = FULL ? 0 : i; j <= i; ++j) {
      const double second = sums[cell(i, j)] / count;
      double value = second - shift * sums[MEAN + j] / count;
      if (i == j) value = fabs(value) + fmax(reg, least_reg * second);
      row[cell(i, j)] = row[cell(j, i)] = value;
    }
  }
}

// Cholesky's method and forward substitution, a row at a time. `work` holds the root below its
// diagonal, and the root's inverse, transposed, on and above it.
__device__ void factor(const float* row, float* model, double* work, double least_pivot) {
  double constant = log((double)row[0]) - D * 0.9189385332046727;  // ln(2π)/2 for each column.
  for (int i = 0; i < D; ++i) {
    const int first = FULL ? 0 : i;
    double pivot = row[cell(i, i)];
    for (int j = first; j < i; ++j) {
      double value = row[cell(i, j)];
      for (int l = 0; l < j; ++l) value -= work[cell(i, l)] * work[cell(j, l)];
      work[cell(i, j)] = value *= work[cell(j, j)];
      pivot -= value * value;
    }
    const double scale = rsqrt(fmax(fabs(pivot), least_pivot * row[cell(i, i)]));
    for (int j = first; j <= i; ++j) {
      double value = i == j;
      for (int l = j; l < i; ++l) value -= work[cell(i, l)] * work[cell(j, l)];
      model[cell(i, j)] = work[cell(j, i)] = value * scale;
    }
    model[MEAN + i] = row[MEAN + i];
    constant += log(scale);
  }
  model[0] = constant;
}

extern "C" __global__ void finish(const float* start, float* mixture, float* previous, float* model,
                                  double* sums, double* log_likelihoods, int step, double rows,
                                  double reg, double least_reg, double least_count,
                                  double least_pivot) {
  const int row = blockIdx.x * WIDTH;
  for (int at = row; at < row + WIDTH; ++at) {
    previous[at] = mixture[at] = step ? mixture[at] : start[at];
  }
  if (step) refit(mixture + row, sums + row, rows, reg, least_reg, least_count);
  factor(mixture + row, model + row, sums + row, least_pivot);
  for (int at = row; at < row + WIDTH; ++at) sums[at] = 0;
  if (row == 0) log_likelihoods[step] = 0;
}
