// Independent chains hide the latency of a multiply-add, and unrolling hides the loop.
extern "C" __global__ void multiply_add(const float* source, float* target, int rounds) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  const float factor = source[thread];
  float chains[CHAINS];
  for (int i = 0; i < CHAINS; ++i) chains[i] = factor + i;
#pragma unroll 64
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < CHAINS; ++i) chains[i] = fmaf(chains[i], factor, 0.5f);
  }
  float sum = 0;
  for (int i = 0; i < CHAINS; ++i) sum += chains[i];
  target[thread] = sum;
}
