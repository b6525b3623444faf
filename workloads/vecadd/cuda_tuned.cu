// A thread owns four neighbouring elements, and moves them as one float4. Memory is slow to answer,
// so its speed is set by the bytes asked for at once: here 32 a thread, instead of 8.
extern "C" __global__ void add(const float* a, const float* b, float* c, int count) {
  const int first = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (first + 4 <= count) {
    const float4 x = *reinterpret_cast<const float4*>(a + first);
    const float4 y = *reinterpret_cast<const float4*>(b + first);
    *reinterpret_cast<float4*>(c + first) = make_float4(x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w);
  } else {
    for (int i = first; i < count; ++i) c[i] = a[i] + b[i];
  }
}
