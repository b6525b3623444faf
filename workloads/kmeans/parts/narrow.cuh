// The `narrow` regime: points of up to 16 columns. A thread holds POINTS points in registers, so
// each centre that it reads serves them all.
//
// Centres are ranked by the score ‖c‖² − 2x·c, which is the squared distance less ‖x‖². It costs
// one multiply-add a column, half the work of a distance, but rounds worse. So scores only pick the
// best group of 8 centres, and true distances pick the centre within it. If a second group scores
// within rounding error of the best, all centres are measured.

constexpr int GROUP = 8, GROUPS = (K + GROUP - 1) / GROUP, PADDED = GROUPS * GROUP;
// `prepared` has two parts: the scores' terms (−2c, then ‖c‖²), group by group, and the centres
// themselves, column by column. Group g has the centres g, g + GROUPS, ..., so lanes that chose
// different groups read different banks of shared memory.
constexpr int TERMS = PADDED * (D + 1), PREPARED = TERMS + PADDED * D;
// A block keeps LANES copies of its sums in shared memory, and a lane adds to copy lane % LANES.
// Neighbouring points, as in a photo, often share a label, and with one copy their atomics would
// take turns. LANES is 0 if no copy fits: points then go straight to the global sums.
constexpr int CELLS = K * (D + 1), LANE_MASK = LANES ? LANES - 1 : 0;
// A bound on the rounding error of two scores, as a fraction of ‖x‖² + distance². Each errs by at
// most (D + 5)·2⁻²⁴ of (‖x‖ + ‖c‖)², and a centre that could win has ‖c‖ ≤ ‖x‖ + distance.
constexpr float ROUNDING = 2 * 5 * (D + 5) * 0x1p-24f;
constexpr float FAR = 1e38f;  // Beyond any score or distance.

// A warp writes centre c into both parts of `prepared`. Padding centres are infinitely far away.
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

// Measure the squared distance from x to centre c, and keep c if it is the nearest so far.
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

// The exact search of all centres, for one point. The whole warp shares the work, since the other
// lanes would otherwise wait for the one whose point it is.
__device__ __noinline__ int search(const float* point, const float* columns) {
  alignas(16) float x[D];
  load_point(point, 0, x);
  int best = 0;
  float least = FAR;
  for (int c = threadIdx.x % 32; c < K; c += 32) consider(x, columns, c, best, least);
  return (int)least_in_warp(choice_of(least, best));
}

// For each of a thread's points, find the group with the lowest score, that score, and the lowest
// score of any other group. Tracking groups, not centres, saves most of the comparisons.
__device__ void score_groups(const float (&x)[POINTS][D], const float* terms, float (&best)[POINTS],
                             float (&second)[POINTS], int (&group)[POINTS]) {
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
}

// Run the exact search for each lane whose label is in doubt, one lane after another.
__device__ void settle_doubts(bool doubt, const float* points, int i, int lane,
                              const float* columns, int& label) {
  for (unsigned pending = __ballot_sync(WARP, doubt); pending; pending &= pending - 1) {
    const int owner = __ffs(pending) - 1;
    const int found = search(points + (i - lane + owner) * D, columns);
    if (lane == owner) label = found;
  }
}

// Add a point to its centre's sums. The block's float32 table takes the residual, point − centre,
// which is small and so loses little to rounding. The cell after a centre's D sums is an int count.
__device__ void add_point(const float (&point)[D], int label, const float* columns, int lane,
                          float* table, double* sums) {
  float* cells = table + label * (D + 1) * LANES + (lane & LANE_MASK);
#pragma unroll
  for (int j = 0; j < D; ++j) {
    if (LANES) atomicAdd(&cells[j * LANES], point[j] - columns[j * PADDED + label]);
    if (!LANES) atomicAdd(&sums[label * (D + 1) + j], (double)point[j]);
  }
  if (LANES) atomicAdd((int*)&cells[D * LANES], 1);
  if (!LANES) atomicAdd(&sums[label * (D + 1) + D], 1.0);
}

// Add the block's table to the global sums: residuals + count × centre is the sum of the points.
__device__ void flush_sums(const float* table, const float* columns, int lane, double* sums) {
  for (int cell = threadIdx.x; cell < CELLS; cell += BLOCK) {
    const int c = cell / (D + 1), j = cell % (D + 1);
    float residual = 0;
    int count = 0;
    for (int l = 0; l < LANES; ++l) {
      const int set = (l + lane) & LANE_MASK;  // Lanes start in different banks.
      residual += table[cell * LANES + set];
      count += __float_as_int(table[(c * (D + 1) + D) * LANES + set]);
    }
    if (count == 0) continue;
    atomicAdd(&sums[cell], j < D ? residual + (double)count * columns[j * PADDED + c] : count);
  }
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

    score_groups(x, terms, best, second, group);

#pragma unroll
    for (int p = 0; p < POINTS; ++p) {
      const int i = first + p * BLOCK;
      alignas(16) float point[D];
      // Reload the unshifted point: a cache hit is cheaper than registers to keep it in.
      load_point(points, min(i, n - 1), point);
      int label = 0;
      float least = FAR;
#pragma unroll
      for (int m = 0; m < (K < GROUP ? K : GROUP); ++m) {
        consider(point, columns, group[p] + m * GROUPS, label, least);
      }
      const bool doubt =
          GROUPS > 1 && i < n && second[p] - best[p] <= ROUNDING * (length[p] + least);
      settle_doubts(doubt, points, i, lane, columns, label);
      if (i >= n) continue;
      set_label(labels, i, label, changed, mark);
      add_point(point, label, columns, lane, table, sums);
    }
  }

  if (!LANES) return;
  __syncthreads();
  flush_sums(table, columns, lane, sums);
}
