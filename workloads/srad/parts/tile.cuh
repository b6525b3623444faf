// A block of BLOCK threads owns a tile of TALL × WIDE pixels, and keeps it in shared memory.
#include "pixel.cuh"

// The row and column at which this block's tile starts. Tiles are numbered row by row.
struct Corner {
  int top, left;
};

__device__ Corner corner_of_block(int cols) {
  int across = (cols + WIDE - 1) / WIDE;
  return {int(blockIdx.x / across) * TALL, int(blockIdx.x % across) * WIDE};
}

// Share the places of a HEIGHT × WIDTH rectangle among the block's threads, as body(y, x).
template <int HEIGHT, int WIDTH, typename Body>
__device__ void for_each_place(Body body) {
#pragma unroll
  for (int first = 0; first < HEIGHT * WIDTH; first += BLOCK) {
    unsigned i = first + threadIdx.x % BLOCK;
    if (i < HEIGHT * WIDTH) body(int(i / WIDTH), int(i % WIDTH));
  }
}

// A tile and its halo: BEFORE more pixels to the north and west, and AFTER to the south and east.
template <int BEFORE, int AFTER>
struct Tile {
  static constexpr int HEIGHT = BEFORE + TALL + AFTER, WIDTH = BEFORE + WIDE + AFTER;
  float values[HEIGHT][WIDTH];

  // Places are counted from the tile's corner, so the halo starts at −BEFORE.
  __device__ float& at(int y, int x) { return values[BEFORE + y][BEFORE + x]; }

  __device__ Pixel pixel(int y, int x) {
    return {at(y, x), at(y - 1, x), at(y + 1, x), at(y, x - 1), at(y, x + 1)};
  }

  // Beyond the image, the border repeats. A barrier must follow before the tile is read.
  __device__ void load(const float* image, Corner corner, int rows, int cols) {
    for_each_place<HEIGHT, WIDTH>([&](int y, int x) {
      int row = min(max(corner.top + y - BEFORE, 0), rows - 1);
      int col = min(max(corner.left + x - BEFORE, 0), cols - 1);
      values[y][x] = __ldg(&image[row * cols + col]);
    });
  }
};
