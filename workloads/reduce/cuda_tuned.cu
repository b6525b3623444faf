// A thread loads 16 bytes at a time, and has EACH such loads under way before it uses the first.
// Memory has a long latency, so the bandwidth reached depends on how many bytes are being loaded at
// once.
#include "parts/shuffles.cuh"

constexpr int PACK = 16 / sizeof(T), TILE = BLOCK * EACH;

// Its alignment lets a single vector load move it.
struct alignas(16) Pack {
  T terms[PACK];
};

extern "C" __global__ void reduce(const T* __restrict__ terms, double* total, int count) {
  const Pack* packs = reinterpret_cast<const Pack*>(terms);
  const int whole = count / PACK;
  double sum = 0;
  for (int i = blockIdx.x * TILE + threadIdx.x; i < whole; i += gridDim.x * TILE) {
    Pack loaded[EACH] = {};
#pragma unroll
    for (int k = 0; k < EACH; ++k) {
      if (i + k * BLOCK < whole) loaded[k] = packs[i + k * BLOCK];
    }
#pragma unroll
    for (int k = 0; k < EACH; ++k) {
      for (const T term : loaded[k].terms) sum += term;
    }
  }
  // Less than a pack is left.
  if (blockIdx.x == 0 && threadIdx.x < count % PACK) sum += terms[whole * PACK + threadIdx.x];
  add_block(sum, total);
}
