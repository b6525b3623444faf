// What the three regimes share. Each one's header defines its `assign` kernel and `prepare`, which
// lays out a new centre as that kernel reads it. D and K are compile-time constants.
//
// Partial results go to one of COPIES sets of float64 sums, each K rows of D sums and a count, so
// that few centres do not mean few addresses for the atomics.

constexpr unsigned WARP = ~0u;

// The widest access that every row is aligned for.
constexpr int PIECE = D % 4 == 0 ? 4 : D % 2 == 0 ? 2 : 1, PIECES = D / PIECE;
struct alignas(4 * PIECE) Piece {
  float at[PIECE];
};

template <int WIDTH, typename T>
__device__ T sum_over(T value) {
  for (int step = 1; step < WIDTH; step *= 2) value += __shfl_xor_sync(WARP, value, step);
  return value;
}

// A distance above its centre's index, so that the least is the nearest, and then the first.
using Choice = unsigned long long;

__device__ Choice choice_of(float distance, int c) {
  return (Choice)__float_as_uint(distance) << 32 | c;
}

__device__ Choice least_in_warp(Choice own) {
  for (int step = 1; step < 32; step *= 2) own = min(own, __shfl_xor_sync(WARP, own, step));
  return own;
}

// 16 bytes from global to shared memory, without passing through registers where the card can.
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

__device__ void set_label(int* labels, int i, int label, int* changed, int mark) {
  if (mark && labels[i] != label) *changed = mark;
  labels[i] = label;
}

__device__ double* own_sums(double* sums) { return sums + blockIdx.x % COPIES * K * (D + 1); }

#if REGIME == 0
#include "parts/narrow.cuh"
#elif REGIME == 1
#include "parts/wide.cuh"
#else
#include "parts/product.cuh"
#endif

// One block fixes the frame in which scores are computed: an origin among the centres, and after it
// a power of two that brings them to about 4. A poor frame costs time, never a label.
extern "C" __global__ void begin(const float* start, float* frame, int* changed, double* inertia) {
  constexpr int SAMPLES = K < 32 ? K : 32, STEP = K / SAMPLES * D;
  __shared__ int reach;  // A float's bits, which order as it does.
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

// A warp owns a centre: it merges and clears its sums, or, the first time, takes it from `start`.
// Warps past K only pad the prepared layout.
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

// Threads stride over the coordinates, so loads coalesce whatever D is.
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
