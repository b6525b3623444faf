// Independent chains hide the latency of a multiply-add, and unrolling hides the loop.
extern "C" __global__ void multiply_add(const T* source, T* target, int rounds) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  const T factor = source[thread];
  T chains[CHAINS];
  for (int i = 0; i < CHAINS; ++i) chains[i] = source[thread + i];
#pragma unroll 64
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < CHAINS; ++i) chains[i] = FMA(chains[i], factor, ADDEND);
  }
  T sum = chains[0];
  for (int i = 1; i < CHAINS; ++i) sum += chains[i];
  target[thread] = sum;
}
