// Wide points and few centres, where memory is the limit. A warp copies its next 32 rows into
// shared memory in one contiguous sweep, while it works on the last. To label them a lane owns a
// row; to sum them it owns columns, and keeps every centre's sums in registers: no atomics.

constexpr int OWN_PIECES = (PIECES + 31) / 32;
constexpr int STRIDE = D + (D % 8 == 0 ? 4 : 0);  // An odd number of pieces: no bank conflicts.
constexpr int CENTRE_STRIDE = (D + 3) / 4 * 4;

__device__ void prepare(int c, const float* centre, const float* frame, float* prepared) {
  for (int j = threadIdx.x; j < D; j += 32) prepared[c * D + j] = centre[j];
}

__device__ void fetch_rows(float* tile, const float* points, int first, int n) {
  const int lane = threadIdx.x % 32;
  if (first + 32 <= n) {
#pragma unroll
    for (int start = 0; start < 32 * D; start += 128) {
      const int i = start + 4 * lane;
      if (i < 32 * D) copy_async(tile + i + i / D * (STRIDE - D), points + first * D + i);
    }
  } else if (first < n) {
#pragma unroll 1
    for (int i = lane; i < (n - first) * D; i += 32) {
      tile[i + i / D * (STRIDE - D)] = points[first * D + i];
    }
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT)
    assign_wide(const float* __restrict__ points, const float* frame, const float* prepared,
                int* labels, double* sums, int* changed, int mark, int n) {
  __shared__ __align__(16) float centres[K][CENTRE_STRIDE], tiles[BLOCK / 32][2][32 * STRIDE];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, step = gridDim.x * BLOCK;
  int first = blockIdx.x * BLOCK + 32 * warp;
  fetch_rows(tiles[warp][0], points, first, n);
  for (int i = threadIdx.x; i < K * D; i += BLOCK) centres[i / D][i % D] = prepared[i];
  __syncthreads();
  // What is summed in float32 is the distance from the old centre, which stays small.
  float residuals[K][OWN_PIECES][PIECE] = {};
  int counts[K] = {};

  for (int turn = 0; first < n; first += step, turn ^= 1) {
    wait_for_copies();
    __syncwarp();
    fetch_rows(tiles[warp][turn ^ 1], points, first + step, n);
    const float* tile = tiles[warp][turn];

    int label = -1;
    if (first + lane < n) {
      float distances[K] = {};
#pragma unroll
      for (int j = 0; j < D; j += PIECE) {
        const Piece x = *(const Piece*)&tile[lane * STRIDE + j];
#pragma unroll
        for (int c = 0; c < K; ++c) {
          for (int e = 0; e < PIECE; ++e) {
            const float difference = x.at[e] - centres[c][j + e];
            distances[c] += difference * difference;
          }
        }
      }
      float least = distances[label = 0];
#pragma unroll
      for (int c = 1; c < K; ++c) {
        if (distances[c] < least) least = distances[c], label = c;
      }
      set_label(labels, first + lane, label, changed, mark);
    }

#pragma unroll
    for (int c = 0; c < K; ++c) {
      const unsigned members = __ballot_sync(WARP, label == c);
      counts[c] += __popc(members);
#pragma unroll
      for (int own = 0; own < OWN_PIECES; ++own) {
        const int column = PIECE * min(32 * own + lane, PIECES - 1);
        const Piece centre = *(const Piece*)&centres[c][column];
        for (unsigned left = members; left;) {
          const int row = 31 - __clz(left);
          left ^= 1u << row;
          const Piece x = *(const Piece*)&tile[row * STRIDE + column];
          for (int e = 0; e < PIECE; ++e) residuals[c][own][e] += x.at[e] - centre.at[e];
        }
      }
    }
  }

  sums = own_sums(sums);
#pragma unroll
  for (int c = 0; c < K; ++c) {
    if (counts[c] == 0) continue;
    if (lane == 0) atomicAdd(&sums[c * (D + 1) + D], (double)counts[c]);
#pragma unroll
    for (int i = 0; i < OWN_PIECES * PIECE; ++i) {
      const int j = PIECE * (i / PIECE * 32 + lane) + i % PIECE;
      if (j >= D) break;
      const double total = residuals[c][i / PIECE][i % PIECE] + (double)counts[c] * centres[c][j];
      atomicAdd(&sums[c * (D + 1) + j], total);
    }
  }
}
