// The simple kernels read w1 twice a step: for the hidden units' sums, and to update it. Here one
// pass over w1, called a sweep, does both. Sweep s applies the update of step s − 1 and, while the
// new weights are still in registers, multiplies them by the row of step s. So each weight and each
// previous change is read and written once a step.
//
// One launch runs many sweeps. The last block to finish a sweep computes the output layer, and the
// others wait for it in a spin loop, which costs less than another launch.
//
// w1 has a row for each input and a column for each hidden unit. The host defines:
//   H        hidden units
//   WIDTH    neighbouring units that a thread owns, called a group: 4, 2 or 1
//   LANES    threads side by side across a row of w1
//   THREADS  threads in a block
//   UNROLL   rows that a thread loads before it uses any

// The groups in a row of w1, and the rows that a block's threads cover at once.
constexpr int GROUPS = H / WIDTH, HEIGHT = THREADS / LANES;

// A value for each unit of a group. Its alignment lets a single vector load or store move it.
struct alignas(4 * WIDTH) Units {
  float of[WIDTH];
};

struct Progress {
  int arrived;  // Blocks that have added their sums in this sweep.
  int steps;    // Steps whose deltas are ready.
};

__device__ float sigmoid(float z) { return 1 / (1 + expf(-z)); }

// Resets the output layer and the counters. w1 needs no reset: the first sweeps read start1.
extern "C" __global__ void begin(const float* start2, float* w2, float* change2, float* sums,
                                 float* deltas, Progress* progress) {
  const int j = blockIdx.x * blockDim.x + threadIdx.x;
  if (j == 0) *progress = {0, 0};
  if (j < H) sums[j] = deltas[j] = 0;
  if (j > H) return;
  w2[j] = start2[j];
  change2[j] = 0;
}

// One thread's part of a sweep. Returns its partial sums for the units of its group.
//
// A tile is UNROLL × HEIGHT rows of w1, and a block takes every gridDim.x-th tile. In a tile, a
// thread takes every HEIGHT-th row, starting at row y, so that a warp's accesses are coalesced.
__device__ Units sweep(const float* __restrict__ previous_row, const float* __restrict__ row,
                       const Units* start1, Units* w1, Units* change1, const Units deltas,
                       float momentum, int step, int steps, int y, int group, int n, int turns) {
  // Sweep 0 has no update to apply and stores nothing, so sweeps 0 and 1 read the starting weights,
  // and take the previous changes as 0.
  const Units* source = step > 1 ? w1 : start1;
  Units sums = {};
  for (int turn = 0; turn < turns; ++turn) {
    // Odd sweeps run backwards, so that each sweep starts on the weights that the previous one has
    // just left in the L2 cache.
    const int tile = (step % 2 ? turns - 1 - turn : turn) * gridDim.x + blockIdx.x;
    const int top = tile * UNROLL * HEIGHT + y;
    Units weights[UNROLL], changes[UNROLL] = {};
    float previous_x[UNROLL], x[UNROLL];
    // Issue all the loads before the first store, so that their latencies overlap.
#pragma unroll
    for (int u = 0; u < UNROLL; ++u) {
      const int i = min(top + u * HEIGHT, n);  // Past the end, loaded but not used.
      weights[u] = source[i * GROUPS + group];
      if (step > 1) changes[u] = change1[i * GROUPS + group];
      previous_x[u] = i ? previous_row[i - 1] : 1;
      x[u] = i ? row[i - 1] : 1;
    }
    // Apply the previous step's update, and add this step's products to the sums.
#pragma unroll
    for (int u = 0; u < UNROLL; ++u) {
      const int i = top + u * HEIGHT;
#pragma unroll
      for (int k = 0; k < WIDTH; ++k) {
        changes[u].of[k] = previous_x[u] * deltas.of[k] + momentum * changes[u].of[k];
        weights[u].of[k] += changes[u].of[k];
        if (i <= n) sums.of[k] += x[u] * weights[u].of[k];
      }
      if (i <= n && step > 0) w1[i * GROUPS + group] = weights[u];
      if (i <= n && step > 0 && step < steps) change1[i * GROUPS + group] = changes[u];
    }
  }
  return sums;
}

// Adds up the block's partial sums in shared memory, so that each unit needs only one atomic.
__device__ void add_to_sums(const Units partial, float* sums) {
  __shared__ Units partials[THREADS];
  partials[threadIdx.x] = partial;
  __syncthreads();
  const int first = blockIdx.y * LANES * WIDTH;
  for (int j = threadIdx.x; j < min(LANES * WIDTH, H - first); j += THREADS) {
    float sum = 0;
#pragma unroll 16
    for (int y = 0; y < HEIGHT; ++y) sum += partials[y * LANES + j / WIDTH].of[j % WIDTH];
    atomicAdd(&sums[first + j], sum);
  }
}

// Counts this block as finished with the sweep, and tells all its threads whether it was the last.
// The first fence makes this block's sums visible before it is counted. The second makes every
// other block's sums visible to the last one.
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

// The simple kernel's output layer, shared among the threads of one block. deltas[j] is how far
// unit j's weights move per unit of input.
__device__ void output_layer(float target, float* sums, float* deltas, float* w2, float* change2,
                             float* last_output, float rate, float momentum) {
  __shared__ float totals[THREADS / 32];
  // Forward: sum the output's inputs, by shuffles within a warp and shared memory across warps.
  float total = threadIdx.x ? 0 : w2[0];
  for (int j = threadIdx.x; j < H; j += THREADS) total += sigmoid(sums[j]) * w2[j + 1];
  for (int gap = 16; gap; gap /= 2) total += __shfl_xor_sync(~0u, total, gap);
  if (threadIdx.x % 32 == 0) totals[threadIdx.x / 32] = total;
  __syncthreads();
  total = 0;
  for (const float part : totals) total += part;
  const float output = sigmoid(total);
  const float delta = rate * (target - output) * output * (1 - output);
  // Backward: update w2, whose entry 0 is the bias, and clear the sums for the next sweep.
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

// Tells the waiting blocks that this step's deltas are ready. The fence makes them visible first.
__device__ void publish_deltas(volatile Progress* progress, int step) {
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    progress->steps = step + 1;
  }
}

// One thread spins until this step's deltas are published, and the rest wait for it at the barrier.
__device__ void wait_for_deltas(volatile Progress* progress, int step) {
  if (threadIdx.x == 0) {
    while (progress->steps <= step) continue;
    __threadfence();
  }
  __syncthreads();
}

// Runs the sweeps from `first` to `last`, inclusive. Blocks wait for each other between sweeps,
// which would deadlock unless all of them were running at once. The launch bounds guarantee room
// for two blocks on each multiprocessor, and the host sizes the grid to fit.
extern "C" __global__ void __launch_bounds__(THREADS, 2)
    train(const float* __restrict__ rows, const float* __restrict__ targets, const Units* start1,
          Units* w1, float* w2, float* last_output, Units* change1, float* change2, float* sums,
          Units* deltas, Progress* progress, float rate, float momentum, int count, int n,
          int turns, int first, int last, int steps) {
  const int y = threadIdx.x / LANES, group = blockIdx.y * LANES + threadIdx.x % LANES;
  for (int step = first;; ++step) {
    const int previous_row = max(step - 1, 0) % count, row = min(step, steps - 1) % count;
    Units partial = {};
    if (y < HEIGHT && group < GROUPS) {
      partial = sweep(rows + previous_row * n, rows + row * n, start1, w1, change1, deltas[group],
                      momentum, step, steps, y, group, n, turns);
    }
    if (step == steps) return;  // The final sweep only applies the final update.
    add_to_sums(partial, sums);
    if (arrives_last(progress)) {
      output_layer(targets[row], sums, deltas->of, w2, change2, last_output, rate, momentum);
      publish_deltas(progress, step);
    }
    if (step == last) return;
    wait_for_deltas(progress, step);
  }
}
