// A block owns a larger padded square, and a thread moves PACK neighbours at a time: 16 bytes,
// where the shape keeps them aligned. It asks for all of its share before it uses any, so that
// enough bytes are under way to keep memory busy. Successive blocks go down the source, so that
// it is their writes that lie side by side.
struct alignas(4 * PACK) Pack {
  float values[PACK];
};
constexpr int STEPS = (TILE + BLOCK_ROWS - 1) / BLOCK_ROWS;

extern "C" __global__ void __launch_bounds__(TILE / PACK * BLOCK_ROWS)
    transpose(const float* __restrict__ source, float* __restrict__ target, int rows, int columns) {
  __shared__ float tile[TILE][TILE | 1];
  const int down = (rows + TILE - 1) / TILE, x = threadIdx.x * PACK;
  for (int turn = 0, place = blockIdx.x; turn < TURNS; ++turn, place = (place + 1) % gridDim.x) {
    const int top = place % down * TILE, left = place / down * TILE;
    const int height = min(TILE, rows - top), width = min(TILE, columns - left);
    Pack packs[STEPS] = {};
    for (int step = 0, y = threadIdx.y; step < STEPS; ++step, y += BLOCK_ROWS) {
      if (y < height && x < width)
        packs[step] = *reinterpret_cast<const Pack*>(&source[(top + y) * columns + left + x]);
    }
    for (int step = 0, y = threadIdx.y; step < STEPS; ++step, y += BLOCK_ROWS) {
      for (int i = 0; i < PACK && y < TILE; ++i) tile[y][x + i] = packs[step].values[i];
    }
    __syncthreads();
    for (int step = 0, y = threadIdx.y; step < STEPS; ++step, y += BLOCK_ROWS) {
      if (y < width && x < height) {
        for (int i = 0; i < PACK; ++i) packs[step].values[i] = tile[x + i][y];
        *reinterpret_cast<Pack*>(&target[(left + y) * rows + top + x]) = packs[step];
      }
    }
    __syncthreads();  // The next turn overwrites the tile.
  }
}
