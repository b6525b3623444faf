// A warp owns 16 queries, and keeps them, their scores and their sums in registers, as the operands
// and results of tensor cores. The block's warps share tiles of K and V in shared memory. V's tile
// arrives while the scores are computed, and the next tile of K while V's is used.
#include "parts/softmax.cuh"

constexpr int TILE_Q = 16 * WARPS, TILE_K = 64, WIDTH = (D + 15) / 16 * 16;
// With 16 bytes of padding, the eight rows of a matrix lie in different banks.
using Tile = T[TILE_K][WIDTH + 8];

// sums (16×8) += a (16×16) · b (16×8). A T4 has only the instruction of half that depth.
__device__ void multiply(float* sums, const unsigned* a, const unsigned* b) {
#if CAPABILITY >= 80
  asm("mma.sync.aligned.m16n8k16.row.col.f32." HALF "." HALF
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
#pragma unroll
  for (int half = 0; half < 2; ++half)
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[2 * half]), "r"(a[2 * half + 1]), "r"(b[half]));
#endif
}

__device__ void load_transposed(unsigned* to, unsigned row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(row)
               : "memory");
}

// Starts to copy a tile, of which `rows` exist. All beyond them, and beyond D, is zero.
__device__ void fetch(Tile& tile, const T* from, int rows) {
  constexpr int PACK = D % 8 ? 1 : 8;  // 16 bytes at a time, where the rows are aligned.
  constexpr int ACROSS = WIDTH / PACK, COUNT = TILE_K * ACROSS, THREADS = 32 * WARPS;
#pragma unroll 8
  for (int step = 0; step < (COUNT + THREADS - 1) / THREADS; ++step) {
    const unsigned at = step * THREADS + threadIdx.x;
    if (COUNT % THREADS && at >= COUNT) break;
    const int j = at / ACROSS, c = at % ACROSS * PACK;
    const bool inside = j < rows && c < D;
    const T* source = inside ? from + j * D + c : from;
    if constexpr (PACK == 1) {
      tile[j][c] = inside ? *source : T(0.f);
    } else if constexpr (CAPABILITY >= 80) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                   :
                   : "r"(shared_address(&tile[j][c])), "l"(source), "r"(inside ? 16 : 0)
                   : "memory");
    } else {
      *reinterpret_cast<uint4*>(&tile[j][c]) =
          inside ? *reinterpret_cast<const uint4*>(source) : uint4{};
    }
  }
}

// Waits for the tile that is being fetched, and for every warp to be done with the other.
__device__ void await_tile() {
  if constexpr (CAPABILITY >= 80) asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(32 * WARPS)
    attend(const T* q, const T* k, const T* v, T* out, int heads, int queries, int keys, int causal,
           int together) {
  __shared__ __align__(16) Tile k_tile, v_tile;
  const auto [head, tile] = place_of(blockIdx.x, heads, (queries + TILE_Q - 1) / TILE_Q, together);
  const int lane = threadIdx.x % 32, first_row = tile * TILE_Q + threadIdx.x / 32 * 16;
  const int row = first_row + lane / 4, end = causal ? min(keys, (tile + 1) * TILE_Q) : keys;
  q += head * queries * D, k += head * keys * D, v += head * keys * D;
  fetch(k_tile, k, keys);

  unsigned own[WIDTH / 4];
#pragma unroll
  for (int i = 0; i < WIDTH / 4; ++i) {
    const int r = row + i % 2 * 8, c = i / 2 * 8 + lane % 4 * 2;
    const auto element = [&](int c) { return r < queries && c < D ? float(q[r * D + c]) : 0; };
    own[i] = pair_of(element(c), element(c + 1));
  }

  Softmax softmax;
  float sums[WIDTH / 2] = {};
  for (int first_key = 0; first_key < end; first_key += TILE_K) {
    await_tile();
    fetch(v_tile, v + first_key * D, keys - first_key);
    float scores[TILE_K / 2] = {};
    unsigned b[4], weights[TILE_K / 4];
#pragma unroll
    for (int c = 0; c < WIDTH; c += 16) {
#pragma unroll
      for (int j = 0; j < TILE_K; j += 16) {
        load_matrices(b, shared_address(&k_tile[j + lane / 16 * 8 + lane % 8][c + (lane & 8)]));
        multiply(scores + j / 2, own + c / 4, b);
        multiply(scores + j / 2 + 4, own + c / 4, b + 2);
      }
    }

    await_tile();
    const int next = first_key + TILE_K;
    if (next < end) fetch(k_tile, k + next * D, keys - next);
    if (next > (causal ? first_row : keys)) mask(scores, row, first_key, keys, causal);
    softmax.weigh(scores);
    softmax.rescale(sums);
    round_weights(scores, weights);
#pragma unroll
    for (int j = 0; j < TILE_K; j += 16) {
#pragma unroll
      for (int c = 0; c < WIDTH; c += 16) {
        load_transposed(b, shared_address(&v_tile[j + lane % 16][c + lane / 16 * 8]));
        multiply(sums + c / 2, weights + j / 4, b);
        multiply(sums + c / 2 + 4, weights + j / 4, b + 2);
      }
    }
  }
  softmax.store(sums, out + head * queries * D, row, queries);
}
