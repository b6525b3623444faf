// A block owns 64 queries, and walks the keys 128 at a time, with an online softmax: weights are
// relative to the top score so far, and when that rises, what has been summed is scaled down.
//
// A team of 16 threads shares 8 queries. Each thread holds 8×8 scores and 8×8 sums in registers.
// Both products pass slabs 16 deep through shared memory, where four 16-byte reads feed 64
// multiply-adds. slabs.py describes the packed copies of K and V.
#include "parts/place.cuh"

constexpr int TILE_Q = 64, TILE_K = 128, SLAB = 16, THREADS = 128;
constexpr int DEPTH = (D + SLAB - 1) / SLAB * SLAB, WIDTH = (D + 63) / 64 * 64;

// Member m of a team has the columns 4m to 4m + 3 of every 64. This is its i-th.
__device__ int column_of(int member, int i) { return i / 4 * 64 + member * 4 + i % 4; }

// A block owns a tile. Key 16i + m becomes member m's i-th column, so that a slab of weights is
// one score of each member.
extern "C" __global__ void pack(const T* k, const T* v, float* packed_k, float* packed_v,
                                int keys) {
  const int tiles = (keys + TILE_K - 1) / TILE_K;
  const int head = blockIdx.x / tiles, first = blockIdx.x % tiles * TILE_K;
  const auto element = [&](const T* array, int j, int c) {
    return first + j < keys && c < D ? float(array[(head * keys + first + j) * D + c]) : 0;
  };
  for (int c = 0, j = threadIdx.x; c < DEPTH; ++c)
    packed_k[(blockIdx.x * DEPTH + c) * TILE_K + column_of(j % 16, j / 16)] = element(k, j, c);
  for (int at = threadIdx.x; at < TILE_K * WIDTH; at += THREADS)
    packed_v[blockIdx.x * TILE_K * WIDTH + at] = element(v, at / WIDTH, at % WIDTH);
}

// A thread's share of a slab that is COLUMNS wide, on its way from memory to shared memory.
struct Prefetch {
  float4 parts[4];

  template <int COLUMNS>
  __device__ void load(const float* slab) {
#pragma unroll
    for (int i = 0; i < COLUMNS / 32; ++i)
      parts[i] = reinterpret_cast<const float4*>(slab)[i * THREADS + threadIdx.x];
  }
  template <int COLUMNS>
  __device__ void store(float4* slab) const {
#pragma unroll
    for (int i = 0; i < COLUMNS / 32; ++i) slab[i * THREADS + threadIdx.x] = parts[i];
  }
};

// Adds a slab's products. `left` starts at the team's rows, and `right` at the member's columns.
template <int STRIDE, int N>
__device__ void multiply(float (&result)[8][N], const float4* left, const float4* right) {
#pragma unroll 4
  for (int step = 0; step < SLAB; ++step) {
    const float4 a[] = {left[step * STRIDE], left[step * STRIDE + 1]};
#pragma unroll
    for (int i = 0; i < N; i += 4) {
      const float4 b = right[step * N * 4 + i * 4];
#pragma unroll
      for (int r = 0; r < 8; ++r) {
        const float x = reinterpret_cast<const float*>(a)[r];
        result[r][i] += x * b.x, result[r][i + 1] += x * b.y;
        result[r][i + 2] += x * b.z, result[r][i + 3] += x * b.w;
      }
    }
  }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    attend(const T* q, const float* packed_k, const float* packed_v, T* out, int heads, int queries,
           int keys, int causal, int together) {
  // The rows of `weights` are padded, so that a team's stores fall in different banks.
  __shared__ float4 own[DEPTH][TILE_Q / 4], slab[SLAB * TILE_K / 4], weights[SLAB][TILE_Q / 4 + 1];
  const auto [head, tile] = place_of(blockIdx.x, heads, (queries + TILE_Q - 1) / TILE_Q, together);
  const int team = threadIdx.x / 16, member = threadIdx.x % 16, row = tile * TILE_Q + team * 8;
  const int end = causal ? min(keys, (tile + 1) * TILE_Q) : keys;
  const int padded = (keys + TILE_K - 1) / TILE_K * TILE_K;
  const float *k = packed_k + head * padded * DEPTH, *v = packed_v + head * padded * WIDTH;
  for (int at = threadIdx.x; at < DEPTH * TILE_Q; at += THREADS) {
    const int i = tile * TILE_Q + at % TILE_Q, c = at / TILE_Q;
    reinterpret_cast<float*>(own)[at] =
        i < queries && c < D ? float(q[(head * queries + i) * D + c]) : 0;
  }

  float top[8], total[8] = {}, sums[8][WIDTH / 16] = {};
  for (float& lowest : top) lowest = MASKED;
  Prefetch next;
  next.load<TILE_K>(k);
  for (int first_key = 0; first_key < end; first_key += TILE_K) {
    float scores[8][8] = {};
#pragma unroll 1
    for (int c = 0; c < DEPTH; c += SLAB) {
      __syncthreads();
      next.store<TILE_K>(slab);
      __syncthreads();
      k += SLAB * TILE_K;
      c + SLAB < DEPTH ? next.load<TILE_K>(k) : next.load<WIDTH>(v);
      multiply<TILE_Q / 4>(scores, &own[c][2 * team], slab + member);
    }

#pragma unroll
    for (int r = 0; r < 8; ++r) {
      const int seen = (causal ? row + r + 1 : keys) - first_key - member;
      float best = top[r];
#pragma unroll
      for (int i = 0; i < 8; ++i)
        best = fmaxf(best, scores[r][i] = 16 * i < seen ? scores[r][i] : MASKED);
      for (int lanes = 8; lanes; lanes /= 2) best = fmaxf(best, __shfl_xor_sync(~0u, best, lanes));
      const float fade = power_of_two((top[r] - best) * score_scale());
      top[r] = best, total[r] *= fade;
#pragma unroll
      for (float& sum : sums[r]) sum *= fade;
#pragma unroll
      for (float& score : scores[r])
        total[r] += score = power_of_two((score - best) * score_scale());
    }

#pragma unroll
    for (int i = 0; i < 8; ++i) {
      __syncthreads();
      next.store<WIDTH>(slab);
      weights[member][2 * team] = {scores[0][i], scores[1][i], scores[2][i], scores[3][i]};
      weights[member][2 * team + 1] = {scores[4][i], scores[5][i], scores[6][i], scores[7][i]};
      __syncthreads();
      v += SLAB * WIDTH;
      if (i < 7) next.load<WIDTH>(v);
      if (i == 7 && first_key + TILE_K < end) next.load<TILE_K>(k);
      multiply<TILE_Q / 4 + 1>(sums, &weights[0][2 * team], slab + member);
    }
  }

#pragma unroll
  for (int r = 0; r < 8; ++r) {
    for (int lanes = 8; lanes; lanes /= 2) total[r] += __shfl_xor_sync(~0u, total[r], lanes);
#pragma unroll
    for (int i = 0; i < WIDTH / 16; ++i) {
      const int c = column_of(member, i);
      if (row + r < queries && c < D)
        out[(head * queries + row + r) * D + c] = T(__fdividef(sums[r][i], total[r]));
    }
  }
}
