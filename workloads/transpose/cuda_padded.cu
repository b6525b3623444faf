// A block owns a square, as in the coalesced rung, but the tile's rows have an odd length. Shared
// memory has 32 banks, each serving one word at a time: a column of a 32-wide tile lies in one of
// them, and a column of a 33-wide tile in all. A tile of 15 is odd as it stands.
extern "C" __global__ void transpose(const T* __restrict__ source, T* __restrict__ target, int rows,
                                     int columns) {
  __shared__ T tile[TILE][TILE | 1];
  const int across = (columns + TILE - 1) / TILE, x = threadIdx.x;
  for (int turn = 0, place = blockIdx.x; turn < TURNS; ++turn, place = (place + 1) % gridDim.x) {
    const int top = place / across * TILE, left = place % across * TILE;
    const int height = min(TILE, rows - top), width = min(TILE, columns - left);
    for (int step = 0, y = threadIdx.y; step < TILE; step += BLOCK_ROWS, y += BLOCK_ROWS) {
      if (y < height && x < width) tile[y][x] = source[(top + y) * columns + left + x];
    }
    __syncthreads();
    for (int step = 0, y = threadIdx.y; step < TILE; step += BLOCK_ROWS, y += BLOCK_ROWS) {
      if (y < width && x < height) target[(left + y) * rows + top + x] = tile[x][y];
    }
    __syncthreads();  // The next turn overwrites the tile.
  }
}
