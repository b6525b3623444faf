// Three kernels a step: the hidden units' sums, the output layer, and the update of w1. Row 0 of
// each layer's weights is its bias, whose input is always 1.

__device__ float sigmoid(float z) { return 1 / (1 + expf(-z)); }

extern "C" __global__ void begin(const float* start, float* weights, float* changes, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  weights[i] = start[i];
  changes[i] = 0;
}

extern "C" __global__ void clear(float* sums, int h) {
  const int j = blockIdx.x * blockDim.x + threadIdx.x;
  if (j < h) sums[j] = 0;
}

// A thread owns one hidden unit over a run of inputs, so that atomics are few. Neighbouring
// threads own neighbouring units, which lie together in memory.
extern "C" __global__ void forward(const float* row, const float* w1, float* sums, int n, int h,
                                   int run) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  if (thread / h > n / run) return;
  const int first = thread / h * run, j = thread % h;
  float sum = 0;
  for (int i = first; i < min(first + run, n + 1); ++i) {
    sum += (i ? row[i - 1] : 1) * w1[i * h + j];
  }
  atomicAdd(&sums[j], sum);
}

// One thread is enough for a few units. deltas[j] is how far unit j's weights move per unit input.
extern "C" __global__ void output_layer(const float* target, float* sums, float* deltas, float* w2,
                                        float* change2, float* last_output, float rate,
                                        float momentum, int h) {
  float total = w2[0];
  for (int j = 0; j < h; ++j) total += sigmoid(sums[j]) * w2[j + 1];
  const float output = sigmoid(total);
  const float delta = rate * (*target - output) * output * (1 - output);
  for (int j = 0; j < h; ++j) {
    const float hidden = sigmoid(sums[j]);
    deltas[j] = delta * w2[j + 1] * hidden * (1 - hidden);
    change2[j + 1] = delta * hidden + momentum * change2[j + 1];
    w2[j + 1] += change2[j + 1];
    sums[j] = 0;
  }
  change2[0] = delta + momentum * change2[0];
  w2[0] += change2[0];
  *last_output = output;
}

// A thread owns one weight.
extern "C" __global__ void update(const float* row, const float* deltas, float* w1, float* change1,
                                  float momentum, int n, int h) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  const int i = at / h, j = at % h;
  if (i > n) return;
  const float change = (i ? row[i - 1] : 1) * deltas[j] + momentum * change1[at];
  w1[at] += change;
  change1[at] = change;
}
