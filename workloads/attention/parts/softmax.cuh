// The online softmax, on scores as tensor cores leave them. A warp has 16 rows. Lane l has rows
// l/4 and l/4 + 8, and of every 8 columns, the pair at 2(l%4). So element i of a lane's array is in
// its row i/2%2, at column 8(i/4) + 2(l%4) + i%2, and four neighbouring lanes share each row.
#include "fragments.cuh"
#include "place.cuh"

// A lane's share of two rows. The weights so far are relative to `top`, the highest score so far.
// When a tile raises it, what has been summed shrinks by `fade`.
struct Softmax {
  float top[2] = {MASKED, MASKED}, total[2] = {}, fade[2];

  // Turns a tile's scores into weights.
  template <int N>
  __device__ void weigh(float (&scores)[N]) {
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      float best = top[r];
#pragma unroll
      for (int i = 2 * r; i < N; i += 4) best = fmaxf(best, fmaxf(scores[i], scores[i + 1]));
      best = fmaxf(best, __shfl_xor_sync(~0u, best, 1));
      best = fmaxf(best, __shfl_xor_sync(~0u, best, 2));
      fade[r] = power_of_two((top[r] - best) * score_scale());
      top[r] = best;
      total[r] *= fade[r];
    }
    // Subtract, and only then scale. One multiply-add would do both, but with top × scale rounded,
    // and where scores are huge that error alone overflows a weight.
#pragma unroll
    for (int i = 0; i < N; ++i) {
      scores[i] = power_of_two((scores[i] - top[i / 2 % 2]) * score_scale());
      total[i / 2 % 2] += scores[i];
    }
  }

  template <int N>
  __device__ void rescale(float (&sums)[N]) const {
#pragma unroll
    for (int i = 0; i < N; ++i) sums[i] *= fade[i / 2 % 2];
  }

  // Divides by the total weight, and writes the lane's rows, of which `row` is the upper.
  template <int N>
  __device__ void store(const float (&sums)[N], T* out, int row, int queries) {
    for (float& part : total) {
      part += __shfl_xor_sync(~0u, part, 1);
      part += __shfl_xor_sync(~0u, part, 2);
    }
#pragma unroll
    for (int r = 0; r < 2; ++r, row += 8) {
      if (row >= queries) break;
      const float share = __fdividef(1, total[r]);
#pragma unroll
      for (int i = 2 * r; i < N; i += 4) {
        const int c = i / 4 * 8 + threadIdx.x % 4 * 2;
        const float left = sums[i] * share, right = sums[i + 1] * share;
        if (c >= D) continue;
        if (D % 2 == 0) {
          *reinterpret_cast<unsigned*>(out + row * D + c) = pair_of(left, right);
        } else {
          out[row * D + c] = T(left);
          if (c + 1 < D) out[row * D + c + 1] = T(right);
        }
      }
    }
  }
};

// Hides the keys that a lane's rows do not see. The tile starts at `first_key`.
template <int N>
__device__ void mask(float (&scores)[N], int row, int first_key, int keys, bool causal) {
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const int seen = causal ? row + i / 2 % 2 * 8 + 1 : keys;
    if (i / 4 * 8 + i % 2 >= seen - first_key - int(threadIdx.x % 4 * 2)) scores[i] = MASKED;
  }
}

// A product's result is laid out as its left operand must be, so the weights stay in registers.
template <int N>
__device__ void round_weights(const float (&scores)[N], unsigned (&weights)[N / 2]) {
#pragma unroll
  for (int i = 0; i < N / 2; ++i) weights[i] = pair_of(scores[2 * i], scores[2 * i + 1]);
}
