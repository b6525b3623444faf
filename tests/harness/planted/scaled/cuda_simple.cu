extern "C" __global__ void scale(const float* x, float* y, int count, long long delay_ns) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < delay_ns);
  for (int i = threadIdx.x; i < count; i += blockDim.x) y[i] = x[i] * 1e-6f;
}
