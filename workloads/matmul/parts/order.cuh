// Tiles are numbered down the columns of a band of BAND rows of tiles, and then along the next
// band. Those in progress at any time then form a square, whose rows of a and columns of b are
// shared through the L2 cache. Returns the tile's column as x, and its row as y.
__device__ int2 place_of(int tile, int down, int across) {
  const int first = tile / (BAND * across) * BAND, within = tile % (BAND * across);
  const int height = min(BAND, down - first);
  return {within / height, first + within % height};
}
