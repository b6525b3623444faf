// The loop of steps.cuh, arranged so that arithmetic never waits for memory. While a block
// multiplies one pair of tiles, the next is on its way from global memory to a second buffer; and
// while a thread multiplies one slice, it reads the next. One barrier a step is then enough.
#include "order.cuh"

// The rows of a and b are `a_width` and `b_width` long, with zeros beyond k and n.
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    pipelined(const T* a, const T* b, T* c, int m, int n, int k, int a_width, int b_width) {
  __shared__ Tiles tiles[2];
  const int2 place = place_of(blockIdx.x, (m + TILE_M - 1) / TILE_M, (n + TILE_N - 1) / TILE_N);
  const int top = place.y * TILE_M, left = place.x * TILE_N;
  PatchOfA from_a;
  PatchOfB from_b;
  Slice slices[2];
  Sums sums;
  // The last two steps load from beyond the matrices, and get zeros that are never used.
  const auto load = [&](int start) {
    from_a.load(a, m, a_width, top, start);
    from_b.load(b, k, b_width, start, left);
  };
  load(0);
  tiles[0].store(from_a, from_b);
  __syncthreads();
  load(DEPTH);
  slices[0].read(tiles[0], 0);
  for (int start = 0, buffer = 0; start < k; start += DEPTH) {
#pragma unroll
    for (int i = 0; i < SLICES; ++i) {
      if (i == SLICES - 1) {
        buffer ^= 1;
        tiles[buffer].store(from_a, from_b);
        __syncthreads();
        load(start + 2 * DEPTH);  // These have a whole step in which to arrive.
      }
      slices[(i + 1) % 2].read(tiles[buffer], (i + 1) % SLICES);
      sums.add(slices[i % 2]);
    }
  }
  sums.write(c, m, n, top, left);
}
