// Skimming for many queries, as a float16 matrix product on tensor cores.
//
// ‖q - r‖² = -2 (q·r - ‖r‖²/2 - ‖q‖²/2), so a query's nearest reference is the one with the
// greatest score, q·r - ‖r‖²/2. A row's -‖r‖²/2 is called its offset.

// A float16 row is SLABS slabs of 32 columns, or WORDS loads of 16 bytes.
constexpr int SLABS = (D + 31) / 32, WORDS = 4 * SLABS;
// Slabs of its queries that a warp keeps in registers. Longer queries are reloaded slab by slab.
constexpr int HELD = SLABS <= 4 ? SLABS : 1;
// A tensor-core instruction takes 8 references, an octet. This many are multiplied at a time.
constexpr int OCTETS = 4;

// Chooses the frame: the origin and scale that coordinates get before they are rounded to float16.
// frame[0..D) is the origin, the median of three queries, so that one outlier cannot move it.
// frame[D] is the scale, which brings typical coordinates near 16, far from both overflow and
// underflow. One warp does it all.
extern "C" __global__ void find_frame(const float* references, const float* queries, float* frame,
                                      int n, int m) {
  float span = 0;
  for (int j = threadIdx.x; j < D; j += 32) {
    const float a = queries[j], b = queries[m / 2 * D + j], c = queries[(m - 1) * D + j];
    const float origin = frame[j] = fmaxf(fminf(a, b), fminf(fmaxf(a, b), c));
    span = fmaxf(span, fabsf(references[j] - origin) + fabsf(references[(n - 1) * D + j] - origin));
  }
  for (int step = 1; step < 32; step *= 2)
    span = fmaxf(span, __shfl_xor_sync(ALL_LANES, span, step));
  if (threadIdx.x == 0) frame[D] = span > 1e-15f ? 16 / span : 1;
}

// Four lanes own a row. They move it into the frame, and write it in float16 to `halves` and its
// offset to `offsets`. Rows and columns are padded to whole tiles, so that the product needs no
// bounds checks. A padding row gets an offset so low that it never has the best score.
extern "C" __global__ void round_rows(const float* __restrict__ rows,
                                      const float* __restrict__ frame, uint4* halves,
                                      float* offsets, int n) {
  const int row = (blockIdx.x * blockDim.x + threadIdx.x) / 4;
  float squared_norm = 0;
  for (int word = threadIdx.x % 4; word < WORDS; word += 4) {
    unsigned packed[4] = {};
#pragma unroll
    for (int start = 0; start < 8; start += PIECE) {
      const int j = 8 * word + start;
      if (row >= n || j >= D) continue;
      const Piece piece = *(const Piece*)&rows[row * D + j], origin = *(const Piece*)&frame[j];
      for (int e = 0; e < PIECE; ++e) {
        float value = fminf(fmaxf((piece.at[e] - origin.at[e]) * frame[D], -LIMIT), LIMIT);
        unsigned short half;
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
        packed[(start + e) / 2] |= unsigned(half) << (start + e) % 2 * 16;
        squared_norm += value * value;
      }
    }
    halves[row * WORDS + word] = {packed[0], packed[1], packed[2], packed[3]};
  }
  for (int step = 1; step < 4; step *= 2)
    squared_norm += __shfl_xor_sync(ALL_LANES, squared_norm, step);
  if (threadIdx.x % 4 == 0) offsets[row] = row < n ? -squared_norm / 2 : -1e30f;
}

// sum += a × b on tensor cores, for 16 queries, 8 references and 16 columns. Each lane passes its
// own fragment of the three matrices. Cards before sm_80 take 8 columns at a time.
__device__ void multiply_add(float4& sum, uint4 a, unsigned b0, unsigned b1) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
#else
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
      "{%0,%1,%2,%3}, {%4,%5}, {%8}, {%0,%1,%2,%3};"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
      "{%0,%1,%2,%3}, {%6,%7}, {%9}, {%0,%1,%2,%3};"
#endif
      : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}

// A warp owns 16·STRIPS queries, which it holds in registers, and four groups of references. Scores
// start at the references' offsets, so that after the product one max() a pair is all the work
// left.
//
// A dot product is the same in any order of the columns, so a lane takes 16 adjacent bytes of a row
// as its fragment, with no rearranging. The block's warps read the same references through the L1
// cache, so there is no shared memory and no barrier.
extern "C" __global__ void __launch_bounds__(256, 2)
    skim_product(const uint4* __restrict__ halves, const float* __restrict__ offsets,
                 const uint4* __restrict__ query_halves, const float* __restrict__ query_offsets,
                 float* minima, int top, int count, int shift, int pitch) {
  // Tensor cores give each row of a fragment to a quad of four lanes, and a part of it to each.
  const int quad = threadIdx.x % 32 / 4, part = threadIdx.x % 4;
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * 16 * STRIPS;
  if (first >= count) return;
  uint4 fragments[HELD][STRIPS][2];
  const auto load_queries = [&](int slab) {
#pragma unroll
    for (int s = 0; s < STRIPS; ++s) {
      const uint4* upper = query_halves + (top + first + 16 * s + quad) * WORDS + 4 * slab + part;
      const uint4 a = upper[0], b = upper[8 * WORDS];
      fragments[slab % HELD][s][0] = {a.x, b.x, a.y, b.y};
      fragments[slab % HELD][s][1] = {a.z, b.z, a.w, b.w};
    }
  };
#pragma unroll
  for (int slab = 0; slab < HELD; ++slab) load_queries(slab);

  float kept[2 * STRIPS];  // Lane `part` of a quad keeps the best scores of group `part`.
  halves += ((4 * blockIdx.y << shift) + quad) * WORDS + part;
  offsets += (4 * blockIdx.y << shift) + 2 * part;
#pragma unroll 1
  for (int group = 0; group < 4; ++group) {
    float best[2 * STRIPS];
    for (float& score : best) score = -infinity();
#pragma unroll 1
    for (int left = 1 << shift; left; left -= 8 * OCTETS) {
      float4 scores[OCTETS][STRIPS];
      for (int o = 0; o < OCTETS; ++o) {
        const float2 offset = *(const float2*)&offsets[8 * o];
        for (float4& score : scores[o]) score = {offset.x, offset.y, offset.x, offset.y};
      }
#pragma unroll HELD
      for (int slab = 0; slab < SLABS; ++slab) {
        if (HELD < SLABS) load_queries(slab);
#pragma unroll
        for (int o = 0; o < OCTETS; ++o) {
          const uint4 b = halves[8 * o * WORDS + 4 * slab];
          for (int s = 0; s < STRIPS; ++s) {
            multiply_add(scores[o][s], fragments[slab % HELD][s][0], b.x, b.y);
            multiply_add(scores[o][s], fragments[slab % HELD][s][1], b.z, b.w);
          }
        }
      }
#pragma unroll
      for (int i = 0; i < OCTETS * STRIPS; ++i) {
        const int s = i % STRIPS;
        const float4 score = scores[i / STRIPS][s];
        best[2 * s] = fmaxf(best[2 * s], fmaxf(score.x, score.y));
        best[2 * s + 1] = fmaxf(best[2 * s + 1], fmaxf(score.z, score.w));
      }
      halves += 8 * OCTETS * WORDS, offsets += 8 * OCTETS;
    }
    // A quad's lanes saw different references, so take the best of the four.
#pragma unroll
    for (int r = 0; r < 2 * STRIPS; ++r) {
      for (int step = 1; step < 4; step *= 2)
        best[r] = fmaxf(best[r], __shfl_xor_sync(ALL_LANES, best[r], step));
      if (part == group) kept[r] = best[r];
    }
  }
#pragma unroll
  for (int r = 0; r < 2 * STRIPS; ++r) {
    const int q = first + 8 * r + quad;
    // Turn the best score back into a squared distance.
    minima[q * pitch + 4 * blockIdx.y + part] = fmaxf(-2 * (kept[r] + query_offsets[top + q]), 0);
  }
}
