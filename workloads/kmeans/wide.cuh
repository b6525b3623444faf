// Wide points and few centres, where memory is the limit. A warp copies 32 rows into shared memory
// in one contiguous sweep. To label them a lane owns a row; to sum them it owns columns, and keeps
// every centre's sums in registers, so the loop has no atomics.

constexpr int COLUMNS = (D + 31) / 32;            // For each lane.
constexpr int STRIDE = D + (D % 8 == 0 ? 4 : 0);  // An odd number of pieces: no bank conflicts.
constexpr int CENTRE_STRIDE = (D + 3) / 4 * 4;

__device__ void prepare(int c, const float* centre, const float* frame, float* prepared) {
  for (int j = threadIdx.x; j < D; j += 32) prepared[c * D + j] = centre[j];
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT)
    assign_wide(const float* __restrict__ points, const float* frame, const float* prepared,
                int* labels, double* sums, int* changed, int mark, int n) {
  __shared__ __align__(16) float centres[K][CENTRE_STRIDE], tiles[BLOCK / 32][32 * STRIDE];
  for (int i = threadIdx.x; i < K * D; i += BLOCK) centres[i / D][i % D] = prepared[i];
  __syncthreads();
  const int lane = threadIdx.x % 32;
  float* tile = tiles[threadIdx.x / 32];
  // What is summed in float32 is the distance from the old centre, which stays small.
  float residuals[K][COLUMNS] = {};
  int counts[K] = {};

  for (int first = blockIdx.x * BLOCK + threadIdx.x - lane; first < n; first += gridDim.x * BLOCK) {
    const int rows = min(32, n - first);
    const float* source = points + first * D;
    if (rows == 32) {
#pragma unroll
      for (int start = 0; start < 32 * D; start += 128) {
        const int i = start + 4 * lane;
        if (i < 32 * D) copy_async(tile + i + i / D * (STRIDE - D), source + i);
      }
      wait_for_copies();
    } else {
      for (int i = lane; i < rows * D; i += 32) tile[i + i / D * (STRIDE - D)] = source[i];
    }
    __syncwarp();

    int label = -1;
    if (lane < rows) {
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
      unsigned members = __ballot_sync(WARP, label == c);
      counts[c] += __popc(members);
      float centre[COLUMNS];
      for (int j = 0; j < COLUMNS; ++j) centre[j] = centres[c][min(32 * j + lane, D - 1)];
      while (members) {
        const int row = 31 - __clz(members);
        members ^= 1u << row;
        for (int j = 0; j < COLUMNS; ++j) {
          residuals[c][j] += tile[row * STRIDE + min(32 * j + lane, D - 1)] - centre[j];
        }
      }
    }
    __syncwarp();
  }

  sums = own_sums(sums);
#pragma unroll
  for (int c = 0; c < K; ++c) {
    if (counts[c] == 0) continue;
    if (lane == 0) atomicAdd(&sums[c * (D + 1) + D], (double)counts[c]);
#pragma unroll
    for (int j = 0; j < COLUMNS; ++j) {
      const int column = 32 * j + lane;
      if (column >= D) break;
      const double total = residuals[c][j] + (double)counts[c] * centres[c][column];
      atomicAdd(&sums[c * (D + 1) + column], total);
    }
  }
}
