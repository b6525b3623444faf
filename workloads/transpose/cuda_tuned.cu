// A block owns a TILE × TILE square, and transposes it in padded shared memory, as cuda_padded.cu
// does. A transpose does no arithmetic, so its speed depends on how many bytes are being loaded at
// once. Here the tile is larger, a thread moves PACK neighbouring elements with each access (16
// bytes, where the shape keeps them aligned), and it issues all its loads before it uses any.

// Neighbouring elements of a row. Their alignment lets a single vector load or store move them.
struct alignas(sizeof(T) * PACK) Pack {
  T values[PACK];
};
// The packs that a thread moves. They are BLOCK_ROWS rows apart.
constexpr int STEPS = (TILE + BLOCK_ROWS - 1) / BLOCK_ROWS;

extern "C" __global__ void __launch_bounds__(TILE / PACK * BLOCK_ROWS)
    transpose(const T* __restrict__ source, T* __restrict__ target, int rows, int columns) {
  // An odd row length spreads each column over all 32 banks of shared memory.
  __shared__ T tile[TILE][TILE | 1];
  const int down = (rows + TILE - 1) / TILE, x = threadIdx.x * PACK;
  // `place` numbers the tiles down the source's columns, so that consecutive blocks write side by
  // side in the target. Where the case repeats the transpose TURNS times in one launch, a block
  // moves on to the next tile each time.
  for (int turn = 0, place = blockIdx.x; turn < TURNS; ++turn, place = (place + 1) % gridDim.x) {
    const int top = place % down * TILE, left = place / down * TILE;
    const int height = min(TILE, rows - top), width = min(TILE, columns - left);
    // Load rows of the source into registers, and only then copy them to the tile.
    Pack packs[STEPS] = {};
    for (int step = 0, y = threadIdx.y; step < STEPS; ++step, y += BLOCK_ROWS) {
      if (y < height && x < width)
        packs[step] = *reinterpret_cast<const Pack*>(&source[(top + y) * columns + left + x]);
    }
    for (int step = 0, y = threadIdx.y; step < STEPS; ++step, y += BLOCK_ROWS) {
      for (int i = 0; i < PACK && y < TILE; ++i) tile[y][x + i] = packs[step].values[i];
    }
    __syncthreads();
    // Gather each pack from a column of the tile, and store it in a row of the target.
    for (int step = 0, y = threadIdx.y; step < STEPS; ++step, y += BLOCK_ROWS) {
      if (y < width && x < height) {
        for (int i = 0; i < PACK; ++i) packs[step].values[i] = tile[x + i][y];
        *reinterpret_cast<Pack*>(&target[(left + y) * rows + top + x]) = packs[step];
      }
    }
    __syncthreads();  // The next turn overwrites the tile.
  }
}
