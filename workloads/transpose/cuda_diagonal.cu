// A block owns a padded square, as before, but successive blocks go along a diagonal instead of a
// row, so that their writes are not a fixed stride apart. That pays where such a stride lands in
// one memory partition, as on GPUs of 2008. Later ones scatter addresses by a hash.
extern "C" __global__ void transpose(const T* __restrict__ source, T* __restrict__ target, int rows,
                                     int columns) {
  __shared__ T tile[TILE][TILE | 1];
  const int across = (columns + TILE - 1) / TILE, x = threadIdx.x;
  for (int turn = 0, place = blockIdx.x; turn < TURNS; ++turn, place = (place + 1) % gridDim.x) {
    const int down = gridDim.x / across, diagonal = place / down, along = place % down;
    const int top = along * TILE, left = (diagonal + along) % across * TILE;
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
