// A block owns a TILE×TILE square, and a thread one element in every BLOCK_ROWS of its rows.
// A warp reads along a row, in one transaction, but writes down a column, in 32.
extern "C" __global__ void transpose(const float* __restrict__ source, float* __restrict__ target,
                                     int rows, int columns, int turns) {
  const int across = (columns + TILE - 1) / TILE, x = threadIdx.x;
  for (int turn = 0; turn < turns; ++turn) {
    const int place = (blockIdx.x + turn) % gridDim.x;
    const int top = place / across * TILE, left = place % across * TILE;
    for (int step = 0, y = threadIdx.y; step < TILE; step += BLOCK_ROWS, y += BLOCK_ROWS) {
      if (y < TILE && top + y < rows && left + x < columns)
        target[(left + x) * rows + top + y] = source[(top + y) * columns + left + x];
    }
  }
}
