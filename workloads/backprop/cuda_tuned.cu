// Sweep s applies step s − 1's update to w1 and, with the new weights still in registers, adds up
// step s's sums, so each weight and previous change is read and written once a step. The block
// that ends a sweep last computes the output layer while the others wait, which saves launches.
//
// Defined by the host: H hidden units; WIDTH of them to a thread; LANES threads across a row of w1;
// THREADS to a block; UNROLL rows in flight in each thread.
constexpr int GROUPS = H / WIDTH, HEIGHT = THREADS / LANES;

struct alignas(4 * WIDTH) Units {  // Moved by one load or store.
  float of[WIDTH];
};

struct Progress {
  int arrived;  // Blocks that have added their sums in this sweep.
  int steps;    // Steps whose deltas are ready.
};

__device__ float sigmoid(float z) { return 1 / (1 + expf(-z)); }

extern "C" __global__ void begin(const float* start2, float* w2, float* change2, float* sums,
                                 float* deltas, Progress* progress) {
  const int j = blockIdx.x * blockDim.x + threadIdx.x;
  if (j == 0) *progress = {0, 0};
  if (j < H) sums[j] = deltas[j] = 0;
  if (j > H) return;
  w2[j] = start2[j];
  change2[j] = 0;
}

// A block takes every gridDim.x-th tile, and a thread WIDTH units in every HEIGHT-th row of it, so
// a warp moves contiguous memory. All loads come before the first store, to keep many in flight.
__device__ Units sweep(const float* __restrict__ last_row, const float* __restrict__ row,
                       const Units* start1, Units* w1, Units* change1, const Units deltas,
                       float momentum, int step, int steps, int y, int group, int n, int turns) {
  const Units* source = step > 1 ? w1 : start1;
  Units sums = {};
  for (int turn = 0; turn < turns; ++turn) {
    // Odd sweeps run backwards, and so each starts on the weights that are still in cache.
    const int tile = (step % 2 ? turns - 1 - turn : turn) * gridDim.x + blockIdx.x;
    const int top = tile * UNROLL * HEIGHT + y;
    Units weights[UNROLL], changes[UNROLL] = {};
    float last_x[UNROLL], x[UNROLL];
#pragma unroll
    for (int u = 0; u < UNROLL; ++u) {
      const int i = min(top + u * HEIGHT, n);  // Past the end, loaded but not used.
      weights[u] = source[i * GROUPS + group];
      if (step > 1) changes[u] = change1[i * GROUPS + group];
      last_x[u] = i ? last_row[i - 1] : 1;
      x[u] = i ? row[i - 1] : 1;
    }
#pragma unroll
    for (int u = 0; u < UNROLL; ++u) {
      const int i = top + u * HEIGHT;
#pragma unroll
      for (int k = 0; k < WIDTH; ++k) {
        changes[u].of[k] = last_x[u] * deltas.of[k] + momentum * changes[u].of[k];
        weights[u].of[k] += changes[u].of[k];
        if (i <= n) sums.of[k] += x[u] * weights[u].of[k];
      }
      if (i <= n && step > 0) w1[i * GROUPS + group] = weights[u];
      if (i <= n && step > 0 && step < steps) change1[i * GROUPS + group] = changes[u];
    }
  }
  return sums;
}

// One atomic for each of the block's units.
__device__ void add_to_sums(const Units own, float* sums) {
  __shared__ Units shares[THREADS];
  shares[threadIdx.x] = own;
  __syncthreads();
  const int first = blockIdx.y * LANES * WIDTH;
  for (int j = threadIdx.x; j < min(LANES * WIDTH, H - first); j += THREADS) {
    float sum = 0;
#pragma unroll 16
    for (int y = 0; y < HEIGHT; ++y) sum += shares[y * LANES + j / WIDTH].of[j % WIDTH];
    atomicAdd(&sums[first + j], sum);
  }
}

// The fences order this block's sums before its arrival, and all others' before what follows.
__device__ bool arrives_last(Progress* progress) {
  bool last = false;
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicAdd(&progress->arrived, 1) == gridDim.x * gridDim.y - 1;
    if (last) progress->arrived = 0;
    if (last) __threadfence();
  }
  return __syncthreads_or(last);
}

// Run by one block. deltas[j] is how far unit j's weights move per unit of input.
__device__ void output_layer(float target, float* sums, float* deltas, float* w2, float* change2,
                             float* last_output, float rate, float momentum) {
  __shared__ float totals[THREADS / 32];
  float total = threadIdx.x ? 0 : w2[0];
  for (int j = threadIdx.x; j < H; j += THREADS) total += sigmoid(sums[j]) * w2[j + 1];
  for (int gap = 16; gap; gap /= 2) total += __shfl_xor_sync(~0u, total, gap);
  if (threadIdx.x % 32 == 0) totals[threadIdx.x / 32] = total;
  __syncthreads();
  total = 0;
  for (const float part : totals) total += part;
  const float output = sigmoid(total);
  const float delta = rate * (target - output) * output * (1 - output);
  for (int j = threadIdx.x; j <= H; j += THREADS) {
    const float hidden = j ? sigmoid(sums[j - 1]) : 1, weight = w2[j];
    const float change = delta * hidden + momentum * change2[j];
    change2[j] = change;
    w2[j] = weight + change;
    if (j) deltas[j - 1] = delta * weight * hidden * (1 - hidden);
    if (j) sums[j - 1] = 0;
  }
  if (threadIdx.x == 0) *last_output = output;
}

// Sweeps first to last. If those are several, blocks wait for each other between them, so the whole
// grid must be resident: the bounds promise room for two blocks on each multiprocessor.
extern "C" __global__ void __launch_bounds__(THREADS, 2)
    train(const float* __restrict__ rows, const float* __restrict__ targets, const Units* start1,
          Units* w1, float* w2, float* last_output, Units* change1, float* change2, float* sums,
          Units* deltas, Progress* progress, float rate, float momentum, int count, int n,
          int turns, int first, int last, int steps) {
  const int y = threadIdx.x / LANES, group = blockIdx.y * LANES + threadIdx.x % LANES;
  volatile int* ready = &progress->steps;
  for (int step = first;; ++step) {
    const int last_row = max(step - 1, 0) % count, row = min(step, steps - 1) % count;
    Units own = {};
    if (y < HEIGHT && group < GROUPS) {
      own = sweep(rows + last_row * n, rows + row * n, start1, w1, change1, deltas[group], momentum,
                  step, steps, y, group, n, turns);
    }
    if (step == steps) return;
    add_to_sums(own, sums);
    if (arrives_last(progress)) {
      output_layer(targets[row], sums, deltas->of, w2, change2, last_output, rate, momentum);
      __syncthreads();
      if (threadIdx.x == 0) {
        __threadfence();
        *ready = step + 1;
      }
    }
    if (step == last) return;
    if (threadIdx.x == 0) {
      while (*ready <= step) continue;
      __threadfence();
    }
    __syncthreads();
  }
}
