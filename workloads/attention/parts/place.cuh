// What all the fused kernels share.

// Which tile of queries is the index-th to be started. Heads are taken `together` at a time, so
// that their keys and values stay in the L2 cache. Among those, the last queries go first: under a
// causal mask they see the most keys, and the short tiles then fill the gaps at the end.
struct Place {
  int head, tile;
};

__device__ Place place_of(int index, int heads, int tiles, int together) {
  const int first = index / tiles / together * together, within = index - first * tiles;
  const int count = min(together, heads - first);
  return {first + within % count, tiles - 1 - within / count};
}

// Scores are scaled by log2(e)/√d, since the hardware's exponential is a power of two.
__device__ float power_of_two(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
__device__ float score_scale() { return 1.44269504f / sqrtf(D); }
constexpr float MASKED = -3e38f;  // Below any score, and its weight is 0.
