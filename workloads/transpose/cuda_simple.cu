// A block owns a TILE×TILE square, and a thread one element in every BLOCK_ROWS of its rows.
// A warp reads along a row, in one transaction, but writes down a column, in 32.
// T is the type of an element, such as float, and is defined when the kernel is compiled.
extern "C" __global__ void transpose(const T* __restrict__ source, T* __restrict__ target, int rows,
                                     int columns) {
  const int across = (columns + TILE - 1) / TILE, x = threadIdx.x;
  for (int turn = 0, place = blockIdx.x; turn < TURNS; ++turn, place = (place + 1) % gridDim.x) {
    const int top = place / across * TILE, left = place % across * TILE;
    const int height = min(TILE, rows - top), width = min(TILE, columns - left);
    for (int step = 0, y = threadIdx.y; step < TILE; step += BLOCK_ROWS, y += BLOCK_ROWS) {
      if (y < height && x < width)
        target[(left + x) * rows + top + y] = source[(top + y) * columns + left + x];
    }
  }
}
