// Short points. A thread holds POINTS of them in registers and scores every centre by ‖c‖² − 2x·c,
// D multiply-adds each, keeping only the minimum of each group of 8. The best group is then decided
// by direct differences, and all centres are if the next group is within the scores' rounding.

constexpr int GROUP = 8, GROUPS = (K + GROUP - 1) / GROUP, PADDED = GROUPS * GROUP;
// `prepared` holds the terms of the scores by group, then the centres by coordinate. Group g has
// the centres g, g + GROUPS, ..., so lanes that chose different groups read different banks.
constexpr int TERMS = PADDED * (D + 1), PREPARED = TERMS + PADDED * D;
// Sums are kept in shared memory if LANES is not 0, a set for each of that many lanes: neighbours
// in a photo share a label, and would otherwise take turns.
constexpr int CELLS = K * (D + 1), LANE_MASK = LANES ? LANES - 1 : 0;
// Two scores' rounding, as a share of ‖x‖² + distance²: each errs by at most (D + 5)·2⁻²⁴ of
// (‖x‖ + ‖c‖)², and no centre that matters is further out than ‖x‖ + distance.
constexpr float ROUNDING = 2 * 5 * (D + 5) * 0x1p-24f;
constexpr float FAR = 1e38f;  // Beyond any score or distance.

__device__ void prepare(int c, const float* centre, const float* frame, float* prepared) {
  const int j = threadIdx.x;
  float* terms = prepared + (c % GROUPS * GROUP + c / GROUPS) * (D + 1);
  const float offset = c < K && j < D ? centre[j] - frame[j] : 0;
  const double length = sum_over<32>((double)offset * offset);
  if (j == D) terms[D] = c < K ? length : FAR;
  if (j >= D) return;
  terms[j] = -2 * offset;
  prepared[TERMS + j * PADDED + c] = c < K ? centre[j] : __int_as_float(0x7f800000);
}

__device__ void load_point(const float* points, int i, float (&x)[D]) {
#pragma unroll
  for (int j = 0; j < D; j += PIECE) *(Piece*)&x[j] = *(const Piece*)&points[i * D + j];
}

__device__ void consider(const float (&x)[D], const float* columns, int c, int& best,
                         float& least) {
  float distance = 0;
#pragma unroll
  for (int j = 0; j < D; ++j) {
    const float difference = x[j] - columns[j * PADDED + c];
    distance += difference * difference;
  }
  if (distance < least) least = distance, best = c;
}

// The whole warp searches all centres for one lane's point: alone, that lane would hold up the
// grid.
__device__ __noinline__ int search(const float* point, const float* columns) {
  alignas(16) float x[D];
  load_point(point, 0, x);
  int best = 0;
  float least = FAR;
  for (int c = threadIdx.x % 32; c < K; c += 32) consider(x, columns, c, best, least);
  return (int)least_in_warp(choice_of(least, best));
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT)
    assign_narrow(const float* __restrict__ points, const float* __restrict__ frame,
                  const float* __restrict__ prepared, int* labels, double* sums, int* changed,
                  int mark, int n) {
  __shared__ __align__(16) float cached[LANES ? PREPARED : 4];
  __shared__ float table[LANES ? CELLS * LANES : 1];
  if (LANES) {
    for (int i = threadIdx.x; i < PREPARED; i += BLOCK) cached[i] = prepared[i];
    for (int i = threadIdx.x; i < CELLS * LANES; i += BLOCK) table[i] = 0;
    __syncthreads();
  }
  const float *terms = LANES ? cached : prepared, *columns = terms + TERMS;
  const int lane = threadIdx.x % 32;
  sums = own_sums(sums);

  for (int first = blockIdx.x * BLOCK * POINTS + threadIdx.x; first - lane < n;
       first += gridDim.x * BLOCK * POINTS) {
    alignas(16) float x[POINTS][D];
    float best[POINTS], second[POINTS], length[POINTS];
    int group[POINTS];
#pragma unroll
    for (int p = 0; p < POINTS; ++p) {
      alignas(16) float point[D];
      load_point(points, min(first + p * BLOCK, n - 1), point);
      best[p] = second[p] = FAR, length[p] = 0, group[p] = 0;
#pragma unroll
      for (int j = 0; j < D; ++j) x[p][j] = point[j] - frame[j], length[p] += x[p][j] * x[p][j];
    }

    for (int g = 0; g < (GROUPS > 1 ? GROUPS : 0); ++g) {
      alignas(16) float t[GROUP * (D + 1)];
#pragma unroll
      for (int i = 0; i < 2 * (D + 1); ++i) {
        ((float4*)t)[i] = ((const float4*)terms)[g * 2 * (D + 1) + i];
      }
      float lowest[POINTS];
#pragma unroll
      for (int m = 0; m < GROUP; ++m) {
#pragma unroll
        for (int p = 0; p < POINTS; ++p) {
          float score = t[m * (D + 1) + D];
#pragma unroll
          for (int j = 0; j < D; ++j) score = fmaf(x[p][j], t[m * (D + 1) + j], score);
          lowest[p] = m ? fminf(lowest[p], score) : score;
        }
      }
#pragma unroll
      for (int p = 0; p < POINTS; ++p) {
        second[p] = fminf(second[p], fmaxf(best[p], lowest[p]));
        if (lowest[p] < best[p]) best[p] = lowest[p], group[p] = g;
      }
    }

#pragma unroll
    for (int p = 0; p < POINTS; ++p) {
      const int i = first + p * BLOCK;
      alignas(16) float point[D];
      load_point(points, min(i, n - 1), point);  // Again: the cache is cheaper than the registers.
      int label = 0;
      float least = FAR;
#pragma unroll
      for (int m = 0; m < (K < GROUP ? K : GROUP); ++m) {
        consider(point, columns, group[p] + m * GROUPS, label, least);
      }
      const bool doubt =
          GROUPS > 1 && i < n && second[p] - best[p] <= ROUNDING * (length[p] + least);
      for (unsigned doubters = __ballot_sync(WARP, doubt); doubters; doubters &= doubters - 1) {
        const int owner = __ffs(doubters) - 1;
        const int found = search(points + (i - lane + owner) * D, columns);
        if (lane == owner) label = found;
      }
      if (i >= n) continue;
      set_label(labels, i, label, changed, mark);
      // What is summed in float32 is the distance from the old centre, which stays small.
      float* cells = table + label * (D + 1) * LANES + (lane & LANE_MASK);
#pragma unroll
      for (int j = 0; j < D; ++j) {
        if (LANES) atomicAdd(&cells[j * LANES], point[j] - columns[j * PADDED + label]);
        if (!LANES) atomicAdd(&sums[label * (D + 1) + j], (double)point[j]);
      }
      if (LANES) atomicAdd((int*)&cells[D * LANES], 1);
      if (!LANES) atomicAdd(&sums[label * (D + 1) + D], 1.0);
    }
  }

  if (!LANES) return;
  __syncthreads();
  for (int cell = threadIdx.x; cell < CELLS; cell += BLOCK) {
    const int c = cell / (D + 1), j = cell % (D + 1);
    float residual = 0;
    int count = 0;
    for (int l = 0; l < LANES; ++l) {
      const int set = (l + lane) & LANE_MASK;  // Skewed across the banks.
      residual += table[cell * LANES + set];
      count += __float_as_int(table[(c * (D + 1) + D) * LANES + set]);
    }
    if (count == 0) continue;
    atomicAdd(&sums[cell], j < D ? residual + (double)count * columns[j * PADDED + c] : count);
  }
}
