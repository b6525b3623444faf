// Long points and many centres: a matrix product in float16 filters, and float32 decides.
//
// A warp holds 16·STRIPS rows as tensor-core fragments, while tiles of centres stream through
// shared memory. Each score is lowered by the most that rounding can have raised it. A quad of
// lanes measures its row's lowest-scoring centre exactly; only centres whose lowered score still
// beats that distance are measured too. For each class of centres (index modulo CLASSES) a lane
// keeps the best score, with the index in its low bits, and the second, which tells if more could
// hide.

constexpr int SLABS = (D + 127) / 128;  // Longer rows are reloaded slab by slab.
constexpr int PAIRS = (D + 32 * SLABS - 1) / (32 * SLABS);  // Of 16-wide steps, in a slab.
constexpr int SLAB = 32 * PAIRS, TILES = (K + TILE - 1) / TILE, ROWS = 2 * STRIPS;
constexpr int STAGE = TILE * SLAB / 8;  // 16-byte words in one tile's slab.
constexpr int OWN_CLASSES = CLASSES / 4;
constexpr float FAR = 1e30f;  // Beyond any score, yet finite, so that its low bits can be set.
constexpr unsigned INDEX_MASK = (1u << INDEX_BITS) - 1;

// Rounding x and c to float16 leaves errors e, and 2|x·e| ≤ ε‖x‖² + ‖e‖²/ε for any ε; this one is
// about the size of e/x. The rest covers the float32 sums and the index in the low bits.
template <typename T>
__device__ T slack(T length, T error) {
  constexpr float EPSILON = 0x1p-12f, PACKING = (INDEX_MASK + 1) * 0x1p-22f;
  return (EPSILON + PACKING + (D + 128) * 0x1p-24f) * length + (1.01f + PACKING) / EPSILON * error;
}

// Too large a value is clamped. Its error is then huge, and so it is always measured exactly.
__device__ unsigned short to_half(float value, float scale, float& error) {
  unsigned short half;
  float back;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(fminf(fmaxf(value * scale, -6e4f), 6e4f)));
  asm("cvt.f32.f16 %0, %1;" : "=f"(back) : "h"(half));
  const float lost = fmaf(back, -__frcp_rn(scale), value);
  error += lost * lost;
  return half;
}

// `prepared` holds each centre's half length, then the negated centres in the order that the lanes
// read their fragments. A product is the same in any order of the coordinates, so a lane takes four
// adjacent ones where the instruction's own layout has two pairs.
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

// In PTX, since CuPy flushes subnormals: a score of 0 would lose the index in its low bits.
__device__ void keep_two(float score, float& best, float& second) {
  asm("{ .reg .f32 worse; max.f32 worse, %0, %2; min.f32 %1, %1, worse; min.f32 %0, %0, %2; }"
      : "+f"(best), "+f"(second)
      : "f"(score));
}

// By each quad, for its own point and centre.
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

// By the whole warp: the nearest of the centres first, first + CLASSES, ... before `end`.
__device__ __noinline__ Choice search(const float* point, const float* centres, int first,
                                      int end) {
  Choice least = ~0ull;
  for (int start = first; start < end; start += 8 * CLASSES) {
    const int c = start + threadIdx.x % 32 / 4 * CLASSES;
    least = min(least, measured(point, centres, c < end ? c : first));
  }
  return least_in_warp(least);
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
  const auto row_of = [&](int r, int q) { return points + min(first + 8 * r + q, n - 1) * D; };
  const auto fetch = [&](int stage) {
#pragma unroll
    for (int i = 0; i < STAGE; i += BLOCK) {
      const int word = i + threadIdx.x;
      if (word < STAGE) copy_async(&stages[stage % 2][word], words + stage * STAGE + word);
    }
  };

  unsigned fragments[STRIPS][2 * PAIRS][4];
  float surplus[ROWS] = {};  // ‖x‖² less its slack: what turns a score into a least distance.
  const auto convert = [&](int slab, bool count) {
#pragma unroll
    for (int r = 0; r < ROWS; ++r) {
      float length = 0, error = 0;
#pragma unroll
      for (int step = 0; step < 2 * PAIRS; ++step) {
        float x[4], origin[4];
        unsigned halves[4];
        load_four(row_of(r, quad), slab * SLAB + 16 * step + 4 * part, x);
        load_four(frame, slab * SLAB + 16 * step + 4 * part, origin);
        for (int e = 0; e < 4; ++e) {
          halves[e] = to_half(x[e] -= origin[e], scale, error);
          length += x[e] * x[e];
        }
        fragments[r / 2][step][r % 2] = halves[0] | halves[1] << 16;
        fragments[r / 2][step][r % 2 + 2] = halves[2] | halves[3] << 16;
      }
      if (count) surplus[r] += length - slack(length, error);
    }
  };

  float best[ROWS][OWN_CLASSES], second[ROWS][OWN_CLASSES];
  for (int r = 0; r < ROWS; ++r) {
    for (int own = 0; own < OWN_CLASSES; ++own) best[r][own] = second[r][own] = 4 * FAR;
  }
  fetch(0);
  if (SLABS == 1) convert(0, true);
  for (int tile = 0; tile < TILES; ++tile) {
    float scores[TILE / 8][STRIPS][4];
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
      if (SLABS > 1) convert(slab, tile == 0);
#pragma unroll
      for (int t = 0; t < TILE / 8; ++t) {
#pragma unroll
        for (int pair = 0; pair < PAIRS; ++pair) {
          const uint4 b = stages[stage % 2][(t * PAIRS + pair) * 32 + lane];
          for (int s = 0; s < STRIPS; ++s)
            multiply_add(scores[t][s], fragments[s][2 * pair], b.x, b.y);
          for (int s = 0; s < STRIPS; ++s)
            multiply_add(scores[t][s], fragments[s][2 * pair + 1], b.z, b.w);
        }
      }
    }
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

  int label[ROWS];
#pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    const auto class_of = [&](int own) { return own / 2 * 8 + 2 * part + own % 2; };
    const auto centre_of = [&](int own) {
      return int(__float_as_uint(best[r][own]) & INDEX_MASK) * CLASSES + class_of(own);
    };
    float lowest = best[r][0];
    for (int own = 1; own < OWN_CLASSES; ++own) lowest = fminf(lowest, best[r][own]);
    for (int step = 1; step < 4; step *= 2)
      lowest = fminf(lowest, __shfl_xor_sync(WARP, lowest, step));
    int likely = K - 1;
    for (int own = 0; own < OWN_CLASSES; ++own) {
      if (best[r][own] == lowest) likely = min(likely, centre_of(own));
    }
    for (int step = 1; step < 4; step *= 2)
      likely = min(likely, __shfl_xor_sync(WARP, likely, step));

    Choice least = measured(row_of(r, quad), centres, likely);
    const float distance = __uint_as_float(least >> 32) * (1 + (D + 128) * 0x1p-24f);
    const float bar = fmaxf((distance - sum_over<4>(surplus[r])) * scale * scale / 2, -FAR / 4);
#pragma unroll
    for (int own = 0; own < OWN_CLASSES; ++own) {
      const bool crowded = second[r][own] <= bar;
      const int from = crowded ? class_of(own) : centre_of(own), end = crowded ? K : from + 1;
      const bool rival = from < K && best[r][own] <= bar && (crowded || from != likely);
      for (unsigned rivals = __ballot_sync(WARP, rival); rivals; rivals &= rivals - 1) {
        const int owner = __ffs(rivals) - 1;
        const Choice found = search(row_of(r, owner / 4), centres, __shfl_sync(WARP, from, owner),
                                    __shfl_sync(WARP, end, owner));
        if (quad == owner / 4) least = min(least, found);
      }
    }
    label[r] = (int)least;
  }

  sums = own_sums(sums);
#pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    if (part == 0 && first + 8 * r + quad < n) {
      set_label(labels, first + 8 * r + quad, label[r], changed, mark);
      atomicAdd(&sums[label[r] * (D + 1) + D], 1.0);
    }
    // The whole warp adds each row, so that the atomics fill their sectors.
    int targets[8];
    for (int q = 0; q < 8; ++q) targets[q] = __shfl_sync(WARP, label[r], 4 * q) * (D + 1);
#pragma unroll 4
    for (int j = lane; j < D; j += 32) {
      float x[8];
      for (int q = 0; q < 8; ++q) x[q] = row_of(r, q)[j];
      for (int q = 0; q < 8; ++q) {
        if (first + 8 * r + q < n) atomicAdd(&sums[targets[q] + j], (double)x[q]);
      }
    }
  }
}
