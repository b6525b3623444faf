// A thread owns 16 bytes of neighbouring elements (four floats), and moves them in one access.
// Memory has a long latency, so the bandwidth reached depends on how many bytes are being loaded at
// once: here 32 for each thread, against 8 in the simple kernel on floats.
constexpr int PACK = 16 / sizeof(T);

// Its alignment lets a single vector load or store move it.
struct alignas(16) Pack {
  T values[PACK];
};

extern "C" __global__ void add(const T* a, const T* b, T* c, int count) {
  const int first = PACK * (blockIdx.x * blockDim.x + threadIdx.x);
  if (first + PACK <= count) {
    const Pack x = *reinterpret_cast<const Pack*>(a + first);
    const Pack y = *reinterpret_cast<const Pack*>(b + first);
    Pack sums;
    for (int i = 0; i < PACK; ++i) sums.values[i] = x.values[i] + y.values[i];
    *reinterpret_cast<Pack*>(c + first) = sums;
  } else {
    // Less than a pack is left, so add its elements one at a time.
    for (int i = first; i < count; ++i) c[i] = a[i] + b[i];
  }
}
