// A block owns a TILE×TILE square, and turns it in shared memory. A warp now reads a row of the
// source and writes a row of the target, each in one transaction. The column is walked on the chip.
extern "C" __global__ void transpose(const T* __restrict__ source, T* __restrict__ target, int rows,
                                     int columns) {
  __shared__ T tile[TILE][TILE];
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
