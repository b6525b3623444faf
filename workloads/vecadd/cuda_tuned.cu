// A thread owns four neighbouring elements, and moves them as one float4. Memory has a long
// latency, so the bandwidth reached depends on how many bytes are being loaded at once: here 32 for
// each thread, against 8 in the simple kernel.
extern "C" __global__ void add(const float* a, const float* b, float* c, int count) {
  const int first = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (first + 4 <= count) {
    const float4 x = *reinterpret_cast<const float4*>(a + first);
    const float4 y = *reinterpret_cast<const float4*>(b + first);
    *reinterpret_cast<float4*>(c + first) = make_float4(x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w);
  } else {
    // Fewer than four elements are left, so add them one at a time.
    for (int i = first; i < count; ++i) c[i] = a[i] + b[i];
  }
}
