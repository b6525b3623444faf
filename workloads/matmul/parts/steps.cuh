// The rungs' loop. A block owns a TILE_M × TILE_N tile of c, and walks along k in steps of DEPTH:
// it loads, waits, multiplies, and waits again. The header included before this one supplies the
// arithmetic, as Tiles, Slice and Sums.

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    multiply(const T* a, const T* b, T* c, int m, int n, int k) {
  __shared__ Tiles tiles;
  const int across = (n + TILE_N - 1) / TILE_N;
  const int top = blockIdx.x / across * TILE_M, left = blockIdx.x % across * TILE_N;
  PatchOfA from_a;
  PatchOfB from_b;
  Slice slice;
  Sums sums;
  for (int start = 0; start < k; start += DEPTH) {
    from_a.load(a, m, k, top, start);
    from_b.load(b, k, n, start, left);
    tiles.store(from_a, from_b);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < SLICES; ++i) {
      slice.read(tiles, i);
      sums.add(slice);
    }
    __syncthreads();  // The next step overwrites the tiles.
  }
  sums.write(c, m, n, top, left);
}
