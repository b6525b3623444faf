// A block owns a padded square, as before, but successive blocks go along a diagonal instead of a
// row, so that their writes are not a fixed stride apart. That pays where such a stride lands in
// one memory partition, as on GPUs of 2008. Later ones scatter addresses by a hash.
extern "C" __global__ void transpose(const float* __restrict__ source, float* __restrict__ target,
                                     int rows, int columns, int turns) {
  __shared__ float tile[TILE][TILE | 1];
  const int across = (columns + TILE - 1) / TILE, x = threadIdx.x;
  for (int turn = 0; turn < turns; ++turn) {
    const int place = (blockIdx.x + turn) % gridDim.x;
    const int down = gridDim.x / across, diagonal = place / down, along = place % down;
    const int top = along * TILE, left = (diagonal + along) % across * TILE;
    for (int step = 0, y = threadIdx.y; step < TILE; step += BLOCK_ROWS, y += BLOCK_ROWS) {
      if (y < TILE && top + y < rows && left + x < columns)
        tile[y][x] = source[(top + y) * columns + left + x];
    }
    __syncthreads();
    for (int step = 0, y = threadIdx.y; step < TILE; step += BLOCK_ROWS, y += BLOCK_ROWS) {
      if (y < TILE && left + y < columns && top + x < rows)
        target[(left + y) * rows + top + x] = tile[x][y];
    }
    __syncthreads();  // The next turn overwrites the tile.
  }
}
