// A block owns a row, and a thread one of its elements.
extern "C" __global__ void add_up(const float* x, float* totals) {
  atomicAdd(&totals[threadIdx.x], x[blockIdx.x * blockDim.x + threadIdx.x]);
}

extern "C" __global__ void divide(const float* x, float* totals, float* percent) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  percent[i] = 100.0f * x[i] / totals[threadIdx.x];
}
