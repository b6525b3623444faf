// The `product` regime: many columns and many centres. Scoring every point against every centre is
// a matrix product, so tensor cores do it in float16. That is too coarse to give labels, so it only
// filters: the few centres that it cannot rule out are measured in float32.
//
// A warp owns 16·STRIPS points, held in registers as tensor-core operands (fragments), while tiles
// of centres stream through shared memory. Four adjacent lanes, a quad, share each point.
//
//   1. Score. A score is (‖c‖² − 2x·c) / 2, less the most that rounding can have added to it.
//   2. Track. Centres with the same index modulo CLASSES form a class. A lane keeps the two
//      lowest scores of each of its classes, with the centre's place in the class in the low bits.
//   3. Settle. Measure the lowest-scoring centre exactly. Only a centre that scores below that
//      distance can be nearer, so measure those too: the whole class, if both its scores do.
//   4. Add each point to its centre's sums.

constexpr int SLABS = (D + 127) / 128;  // A slab is the columns that fit in registers at once.
// One tensor-core instruction takes 16 columns. A slab is PAIRS pairs of those steps.
constexpr int PAIRS = (D + 32 * SLABS - 1) / (32 * SLABS);
constexpr int SLAB = 32 * PAIRS, TILES = (K + TILE - 1) / TILE, ROWS = 2 * STRIPS;
constexpr int STAGE = TILE * SLAB / 8;    // 16-byte words in one tile's slab.
constexpr int OWN_CLASSES = CLASSES / 4;  // The classes that one lane of a quad tracks.
constexpr float FAR = 1e30f;  // Beyond any score, yet finite, so that its low bits can be set.
constexpr unsigned INDEX_MASK = (1u << INDEX_BITS) - 1;

// A vector's share of the bound on a score's error, from its squared length and the squared length
// of e, its error in float16. For any ε, 2|x·e| ≤ ε‖x‖² + ‖e‖²/ε, and the bound is tightest for ε
// near ‖e‖/‖x‖. The other terms cover the float32 sums, and the low bits given to the index.
template <typename T>
__device__ T slack(T length, T error) {
  constexpr float EPSILON = 0x1p-12f, PACKING = (INDEX_MASK + 1) * 0x1p-22f;
  return (EPSILON + PACKING + (D + 128) * 0x1p-24f) * length + (1.01f + PACKING) / EPSILON * error;
}

// Scale a value, round it to float16, and add the square of what was lost to `error`. A value too
// large is clamped: its error is then huge, so its vector is always measured exactly.
__device__ unsigned short to_half(float value, float scale, float& error) {
  unsigned short half;
  float back;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(fminf(fmaxf(value * scale, -6e4f), 6e4f)));
  asm("cvt.f32.f16 %0, %1;" : "=f"(back) : "h"(half));
  const float lost = fmaf(back, -__frcp_rn(scale), value);
  error += lost * lost;
  return half;
}

// A warp writes centre c. `prepared` holds each centre's ‖c‖² / 2 less its slack, then the negated
// centres in float16, in the order in which lanes read their fragments. A dot product is the same
// in any order of the columns, so a lane takes four adjacent ones (one load) where the
// instruction's own layout has two separate pairs.
__device__ void prepare(int c, const float* centre, const float* frame, float* prepared) {
  unsigned short* halves = (unsigned short*)(prepared + TILES * TILE);
  float length = 0, error = 0;
  for (int j = threadIdx.x; j < SLABS * SLAB; j += 32) {
    const float offset = c < K && j < D ? frame[j] - centre[j] : 0;
    const int stage = c / TILE * SLABS + j / SLAB, fragment = c % TILE / 8 * PAIRS + j % SLAB / 32;
    const int word = stage * STAGE + fragment * 32 + c % 8 * 4 + j % 16 / 4;
    halves[word * 8 + j % 32 / 16 * 4 + j % 4] = to_half(offset, frame[D], error);
    length += offset * offset;
  }
  const double total = sum_over<32>((double)length), scale = frame[D];
  const double lowered = (total - slack(total, sum_over<32>((double)error))) * scale * scale / 2;
  if (threadIdx.x == 0) prepared[c] = c < K ? fmin(fmax(lowered, -1. * FAR), 1. * FAR) : 2 * FAR;
}

// Coordinates j to j + 3, with zeros past the end.
__device__ void load_four(const float* __restrict__ row, int j, float (&values)[4]) {
#pragma unroll
  for (int e = 0; e < 4; e += PIECE) {
    const Piece piece = D % SLAB == 0 || j + e < D ? *(const Piece*)&row[j + e] : Piece{};
    for (int i = 0; i < PIECE; ++i) values[e + i] = piece.at[i];
  }
}

// sum += a·b on tensor cores, for 16 points × 16 columns × 8 centres. Each lane holds a part of
// each.
__device__ void multiply_add(float (&sum)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
#else
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
      "{%0,%1,%2,%3}, {%4,%5}, {%8}, {%0,%1,%2,%3};"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
      "{%0,%1,%2,%3}, {%6,%7}, {%9}, {%0,%1,%2,%3};"
#endif
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// Keep the two lowest scores seen. This is PTX because CuPy compiles fminf to flush subnormals to
// zero, and a score of 0 with an index in its low bits is subnormal.
__device__ void keep_two(float score, float& best, float& second) {
  asm("{ .reg .f32 worse; max.f32 worse, %0, %2; min.f32 %1, %1, worse; min.f32 %0, %0, %2; }"
      : "+f"(best), "+f"(second)
      : "f"(score));
}

// The exact squared distance from a point to centre c, packed with c. A quad shares the columns.
__device__ Choice measured(const float* point, const float* centres, int c) {
  float distance = 0;
#pragma unroll 8
  for (int j = 0; j < D; j += 16) {
    float x[4], y[4];
    load_four(point, j + threadIdx.x % 4 * 4, x);
    load_four(centres + c * D, j + threadIdx.x % 4 * 4, y);
    for (int e = 0; e < 4; ++e) distance += (x[e] - y[e]) * (x[e] - y[e]);
  }
  return choice_of(sum_over<4>(distance), c);
}

// The nearest of the centres first, first + CLASSES, ... before `end`. The whole warp takes part, a
// centre for each quad.
__device__ __noinline__ Choice search(const float* point, const float* centres, int first,
                                      int end) {
  Choice least = ~0ull;
  for (int start = first; start < end; start += 8 * CLASSES) {
    const int c = start + threadIdx.x % 32 / 4 * CLASSES;
    least = min(least, measured(point, centres, c < end ? c : first));
  }
  return least_in_warp(least);
}

// A warp's points: quad q has ROWS of them, numbered r. Rows past the end repeat the last.
struct WarpRows {
  const float* points;
  int first, n, lane;
  __device__ const float* at(int r, int q) const {
    return points + min(first + 8 * r + q, n - 1) * D;
  }
};
using Fragments = unsigned[STRIPS][2 * PAIRS][4];  // One slab of the warp's points, in float16.
using Scores = float[TILE / 8][STRIPS][4];         // Those points against one tile of centres.

// Load one slab of the warp's points, shift them to the origin and round them into fragments. On
// the first visit to a slab, also add its part of each point's surplus.
__device__ void round_points(WarpRows rows, const float* frame, float scale, int slab,
                             bool first_visit, Fragments& fragments, float (&surplus)[ROWS]) {
  const int quad = rows.lane / 4, part = rows.lane % 4;
#pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    float length = 0, error = 0;
#pragma unroll
    for (int step = 0; step < 2 * PAIRS; ++step) {
      float x[4], origin[4];
      unsigned halves[4];
      load_four(rows.at(r, quad), slab * SLAB + 16 * step + 4 * part, x);
      load_four(frame, slab * SLAB + 16 * step + 4 * part, origin);
      for (int e = 0; e < 4; ++e) {
        halves[e] = to_half(x[e] -= origin[e], scale, error);
        length += x[e] * x[e];
      }
      fragments[r / 2][step][r % 2] = halves[0] | halves[1] << 16;
      fragments[r / 2][step][r % 2 + 2] = halves[2] | halves[3] << 16;
    }
    if (first_visit) surplus[r] += length - slack(length, error);
  }
}

// Step 1: add one slab's part of −x·c to the scores of a tile of centres.
__device__ void multiply_slab(const Fragments& fragments, const uint4* staged, int lane,
                              Scores& scores) {
#pragma unroll
  for (int t = 0; t < TILE / 8; ++t) {
#pragma unroll
    for (int pair = 0; pair < PAIRS; ++pair) {
      const uint4 b = staged[(t * PAIRS + pair) * 32 + lane];
      for (int s = 0; s < STRIPS; ++s) multiply_add(scores[t][s], fragments[s][2 * pair], b.x, b.y);
      for (int s = 0; s < STRIPS; ++s)
        multiply_add(scores[t][s], fragments[s][2 * pair + 1], b.z, b.w);
    }
  }
}

// Step 2: write each centre's place in its class into its score, and keep each class's two lowest.
__device__ void track_scores(const Scores& scores, int tile, float (&best)[ROWS][OWN_CLASSES],
                             float (&second)[ROWS][OWN_CLASSES]) {
#pragma unroll
  for (int t = 0; t < TILE / 8; ++t) {
    const unsigned index = tile * (TILE / CLASSES) + 8 * t / CLASSES;
#pragma unroll
    for (int i = 0; i < 4 * STRIPS; ++i) {
      const int r = i / 2, own = (2 * t + i % 2) % OWN_CLASSES;
      const float score =
          __uint_as_float(__float_as_uint(scores[t][i / 4][i % 4]) & ~INDEX_MASK | index);
      keep_two(score, best[r][own], second[r][own]);
    }
  }
}

// The `own`th class of a quad's lane number `part`, as the tensor cores lay out their results.
__device__ int class_of(int own, int part) { return own / 2 * 8 + 2 * part + own % 2; }

__device__ int centre_of(float score, int own, int part) {
  return int(__float_as_uint(score) & INDEX_MASK) * CLASSES + class_of(own, part);
}

// The centre with the lowest score in any of the quad's classes.
__device__ int lowest_scoring(const float (&best)[OWN_CLASSES], int part) {
  float lowest = best[0];
  for (int own = 1; own < OWN_CLASSES; ++own) lowest = fminf(lowest, best[own]);
  for (int step = 1; step < 4; step *= 2)
    lowest = fminf(lowest, __shfl_xor_sync(WARP, lowest, step));
  int leader = K - 1;
  for (int own = 0; own < OWN_CLASSES; ++own) {
    if (best[own] == lowest) leader = min(leader, centre_of(best[own], own, part));
  }
  for (int step = 1; step < 4; step *= 2) leader = min(leader, __shfl_xor_sync(WARP, leader, step));
  return leader;
}

// Step 3: the nearest centre to the quad's point r.
__device__ int settle(WarpRows rows, int r, const float* centres, const float (&best)[OWN_CLASSES],
                      const float (&second)[OWN_CLASSES], float surplus, float scale) {
  const int quad = rows.lane / 4, part = rows.lane % 4, leader = lowest_scoring(best, part);
  Choice least = measured(rows.at(r, quad), centres, leader);
  const float distance = __uint_as_float(least >> 32) * (1 + (D + 128) * 0x1p-24f);
  // That distance as a score. A centre that scores above this cannot be nearer.
  const float threshold = fmaxf((distance - sum_over<4>(surplus)) * scale * scale / 2, -FAR / 4);
#pragma unroll
  for (int own = 0; own < OWN_CLASSES; ++own) {
    const bool whole_class = second[own] <= threshold;
    const int from = whole_class ? class_of(own, part) : centre_of(best[own], own, part),
              end = whole_class ? K : from + 1;
    const bool needs_search = from < K && best[own] <= threshold && (whole_class || from != leader);
    for (unsigned pending = __ballot_sync(WARP, needs_search); pending; pending &= pending - 1) {
      const int owner = __ffs(pending) - 1;
      const Choice found = search(rows.at(r, owner / 4), centres, __shfl_sync(WARP, from, owner),
                                  __shfl_sync(WARP, end, owner));
      if (quad == owner / 4) least = min(least, found);
    }
  }
  return (int)least;
}

// Step 4: add point r of all eight quads to the sums. The whole warp takes each row, so that its
// atomics fall on adjacent addresses, which the cache handles a 32-byte sector at a time.
__device__ void add_rows(WarpRows rows, int r, int label, double* sums) {
  int targets[8];
  for (int q = 0; q < 8; ++q) targets[q] = __shfl_sync(WARP, label, 4 * q) * (D + 1);
#pragma unroll 4
  for (int j = rows.lane; j < D; j += 32) {
    float x[8];
    for (int q = 0; q < 8; ++q) x[q] = rows.at(r, q)[j];
    for (int q = 0; q < 8; ++q) {
      if (rows.first + 8 * r + q < rows.n) atomicAdd(&sums[targets[q] + j], (double)x[q]);
    }
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT)
    assign_product(const float* __restrict__ points, const float* __restrict__ centres,
                   const float* __restrict__ frame, const float* __restrict__ prepared, int* labels,
                   double* sums, int* changed, int mark, int n) {
  __shared__ uint4 stages[2][STAGE];
  const uint4* words = (const uint4*)(prepared + TILES * TILE);
  const int lane = threadIdx.x % 32, quad = lane / 4, part = lane % 4;
  const int first = (blockIdx.x * BLOCK + threadIdx.x) / 32 * 8 * ROWS;
  const float scale = frame[D];
  const WarpRows rows{points, first, n, lane};
  // Start copying a stage, one slab of one tile of centres, into the buffer that is not in use.
  const auto fetch = [&](int stage) {
#pragma unroll
    for (int i = 0; i < STAGE; i += BLOCK) {
      const int word = i + threadIdx.x;
      if (word < STAGE) copy_async(&stages[stage % 2][word], words + stage * STAGE + word);
    }
  };

  Fragments fragments;
  // ‖x‖² less its slack. Added to a doubled, unscaled score, it bounds the distance from below.
  float surplus[ROWS] = {};

  float best[ROWS][OWN_CLASSES], second[ROWS][OWN_CLASSES];
  for (int r = 0; r < ROWS; ++r) {
    for (int own = 0; own < OWN_CLASSES; ++own) best[r][own] = second[r][own] = 4 * FAR;
  }
  fetch(0);
  if (SLABS == 1) round_points(rows, frame, scale, 0, true, fragments, surplus);
  for (int tile = 0; tile < TILES; ++tile) {
    Scores scores;
#pragma unroll
    for (int t = 0; t < TILE / 8; ++t) {
      const float2 lengths = ((const float2*)prepared)[tile * TILE / 2 + 4 * t + part];
      for (int i = 0; i < 4 * STRIPS; ++i) scores[t][i / 4][i % 4] = i % 2 ? lengths.y : lengths.x;
    }
#pragma unroll 1
    for (int slab = 0; slab < SLABS; ++slab) {
      const int stage = tile * SLABS + slab;
      wait_for_copies();
      __syncthreads();
      if (stage + 1 < TILES * SLABS) fetch(stage + 1);
      if (SLABS > 1) round_points(rows, frame, scale, slab, tile == 0, fragments, surplus);
      multiply_slab(fragments, stages[stage % 2], lane, scores);
    }
    track_scores(scores, tile, best, second);
  }

  int label[ROWS];
#pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    label[r] = settle(rows, r, centres, best[r], second[r], surplus[r], scale);
  }

  sums = own_sums(sums);
#pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    if (part == 0 && first + 8 * r + quad < n) {
      set_label(labels, first + 8 * r + quad, label[r], changed, mark);
      atomicAdd(&sums[label[r] * (D + 1) + D], 1.0);
    }
    add_rows(rows, r, label[r], sums);
  }
}
