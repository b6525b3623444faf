// Tuned k-means. One kernel labels the points and adds them to their centres' sums, where the
// simple variant takes two. That kernel depends on the shape, or regime: see parts/narrow.cuh,
// few.cuh and product.cuh. Each header also defines `prepare`, which stores a new centre in the
// layout that its kernel reads. This file holds what they share. D (columns) and K (centres) are
// compile-time constants, so loops over them unroll and small arrays live in registers.
//
// `sums` is COPIES tables in float64, each with a row for each centre: D sums, then a count. Atomic
// additions to one address take turns, so blocks spread theirs over the copies.

constexpr unsigned WARP = ~0u;  // The mask of all 32 lanes, for shuffles and ballots.

// A Piece is 4, 2 or 1 floats that load as one instruction: the most that every row is aligned for.
constexpr int PIECE = D % 4 == 0 ? 4 : D % 2 == 0 ? 2 : 1, PIECES = D / PIECE;
struct alignas(4 * PIECE) Piece {
  float at[PIECE];
};

// Sum a value over each group of WIDTH adjacent lanes. Every lane of the group gets the total.
template <int WIDTH, typename T>
__device__ T sum_over(T value) {
  for (int step = 1; step < WIDTH; step *= 2) value += __shfl_xor_sync(WARP, value, step);
  return value;
}

// Pack the distance into the high 32 bits and the index into the low, so that min() picks the
// nearest centre, and the lowest index on a tie.
using Choice = unsigned long long;

__device__ Choice choice_of(float distance, int c) {
  return (Choice)__float_as_uint(distance) << 32 | c;
}

__device__ Choice least_in_warp(Choice own) {
  for (int step = 1; step < 32; step *= 2) own = min(own, __shfl_xor_sync(WARP, own, step));
  return own;
}

// Start copying 16 bytes from global to shared memory. From sm_80 on, the copy bypasses the
// registers and runs in the background until wait_for_copies().
__device__ void copy_async(void* target, const void* source) {
#if __CUDA_ARCH__ >= 800
  const unsigned address = __cvta_generic_to_shared(target);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(source) : "memory");
#else
  *(float4*)target = *(const float4*)source;
#endif
}

__device__ void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// Store point i's label. `mark` is 0 unless the run stops on convergence: see lloyd.py.
__device__ void set_label(int* labels, int i, int label, int* changed, int mark) {
  if (mark && labels[i] != label) *changed = mark;
  labels[i] = label;
}

// The copy of the sums that this block adds to.
__device__ double* own_sums(double* sums) { return sums + blockIdx.x % COPIES * K * (D + 1); }

#if REGIME == 0
#include "parts/narrow.cuh"
#elif REGIME == 1
#include "parts/few.cuh"
#else
#include "parts/product.cuh"
#endif

// One block chooses the frame in which scores are computed. frame[0..D) is an origin among the
// centres: subtracting it keeps values small, and so rounding errors too. frame[D] is a power of
// two that scales the centres to about 4, for float16. A poor frame sends more points to the exact
// search, but never changes a label.
extern "C" __global__ void begin(const float* start, float* frame, int* changed, double* inertia) {
  constexpr int SAMPLES = K < 32 ? K : 32, STEP = K / SAMPLES * D;
  // The largest offset from the origin, as its bits: atomicMax takes no floats, but non-negative
  // floats sort as their bits do.
  __shared__ int reach;
  if (threadIdx.x == 0) reach = *changed = *inertia = 0;
  __syncthreads();
  for (int j = threadIdx.x; j < D; j += blockDim.x) {
    float origin = 0, most = 0;
    for (int s = 0; s < SAMPLES; ++s) origin += (start[s * STEP + j] - start[j]) / SAMPLES;
    frame[j] = origin += start[j];
    for (int s = 0; s < SAMPLES; ++s) most = fmaxf(most, fabsf(start[s * STEP + j] - origin));
    atomicMax(&reach, __float_as_int(most));
  }
  __syncthreads();
  const int exponent = reach ? min(2 - ilogbf(__int_as_float(reach)), 60) : 0;
  if (threadIdx.x == 0) frame[D] = ldexpf(1, exponent);
}

// A warp owns a centre. It adds up the copies of its sums, moves it to the mean, and clears the
// sums. With `first`, it takes the centre from `start` instead. Warps past K write the padding
// centres that round `prepared` up to whole groups or tiles.
extern "C" __global__ void update(const float* start, float* centres, float* chosen_by, int* sizes,
                                  double* sums, const float* frame, float* prepared, int first) {
  const int c = blockIdx.x, lane = threadIdx.x;
  if (c < K) {
    double* row = sums + c * (D + 1);
    const double count = sum_over<32>(!first && lane < COPIES ? row[lane * K * (D + 1) + D] : 0);
    for (int j = lane; j <= D; j += 32) {
      double total = 0;
#pragma unroll
      for (int copy = 0; copy < COPIES; ++copy) total += row[copy * K * (D + 1) + j];
      for (int copy = 0; copy < COPIES; ++copy) row[copy * K * (D + 1) + j] = 0;
      if (j == D) break;
      const float old = chosen_by[c * D + j] = first ? start[c * D + j] : centres[c * D + j];
      centres[c * D + j] = count > 0 ? total / count : old;
    }
    if (lane == 0) sizes[c] = count;
  }
  __syncwarp();
  prepare(c, centres + c * D, frame, prepared);
}

// Total the inertia. Threads stride over the coordinates of all points as one flat list, so
// neighbouring threads read neighbouring addresses (the loads coalesce) whatever D is.
extern "C" __global__ void measure(const float* __restrict__ points, const float* centres,
                                   const int* __restrict__ labels, double* inertia, int n) {
  double total = 0;
#pragma unroll 4
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n * PIECES; i += gridDim.x * blockDim.x) {
    const Piece x = ((const Piece*)points)[i];
    const Piece c = ((const Piece*)centres)[labels[i / PIECES] * PIECES + i % PIECES];
    float squares = 0;
    for (int j = 0; j < PIECE; ++j) squares += (x.at[j] - c.at[j]) * (x.at[j] - c.at[j]);
    total += squares;
  }
  total = sum_over<32>(total);
  if (threadIdx.x % 32 == 0) atomicAdd(inertia, total);
}
