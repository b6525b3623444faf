// Arithmetic on tensor cores. A warp keeps OWN_M × OWN_N sums in its registers, as tiles of 16 × 8,
// and `ldmatrix` deals their operands out to its lanes in the layout that `mma` wants.
#include "mma.cuh"
#include "patch.cuh"

constexpr int WARPS_ACROSS = TILE_N / OWN_N, SLICES = DEPTH / 16;

// Where this warp's sums start in the block's tile.
__device__ int own_top() { return threadIdx.x / 32 / WARPS_ACROSS * OWN_M; }
__device__ int own_left() { return threadIdx.x / 32 % WARPS_ACROSS * OWN_N; }

// One step's operands in shared memory. `ldmatrix` reads 16 bytes from each of eight rows at once,
// and 16 bytes of padding a row put those in different banks.
struct alignas(16) Tiles {
  T a[TILE_M][DEPTH + 8], b[DEPTH][TILE_N + 8];

  __device__ void store(const PatchOfA& from_a, const PatchOfB& from_b) {
#pragma unroll
    for (int i = 0; i < from_a.COUNT; ++i)
      (Pack&)a[from_a.row(i)][from_a.column(i)] = from_a.packs[i];
#pragma unroll
    for (int i = 0; i < from_b.COUNT; ++i)
      (Pack&)b[from_b.row(i)][from_b.column(i)] = from_b.packs[i];
  }
};

// Reads a 16 × 16 square as four of 8 × 8. Each lane gives the address of one of their 32 rows.
#define LOAD_SQUARE(modifier, into, row)                                                      \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" modifier ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(into[0]), "=r"(into[1]), "=r"(into[2]), "=r"(into[3])                   \
               : "r"(unsigned(__cvta_generic_to_shared(row)))                                 \
               : "memory")

// This warp's operands for 16 values of k.
struct Slice {
  unsigned a[OWN_M / 16][4], b[OWN_N / 16][4];

  __device__ void read(const Tiles& tiles, int slice) {
    const int y = threadIdx.x % 16, x = threadIdx.x % 32 / 16 * 8;
#pragma unroll
    for (int i = 0; i < OWN_M / 16; ++i)
      LOAD_SQUARE("", a[i], &tiles.a[own_top() + 16 * i + y][16 * slice + x]);
#pragma unroll
    for (int j = 0; j < OWN_N / 16; ++j)  // Transposed, to pair neighbours along k.
      LOAD_SQUARE(".trans", b[j], &tiles.b[16 * slice + y][own_left() + 16 * j + x]);
  }
};

struct Sums {
  float values[OWN_M / 16][OWN_N / 8][4] = {};

  __device__ void add(const Slice& slice) {
#pragma unroll
    for (int i = 0; i < OWN_M / 16; ++i) {
#pragma unroll
      for (int j = 0; j < OWN_N / 16; ++j) {
        mma(values[i][2 * j], slice.a[i], slice.b[j][0], slice.b[j][1]);
        mma(values[i][2 * j + 1], slice.a[i], slice.b[j][2], slice.b[j][3]);
      }
    }
  }

  __device__ void write(T* c, int m, int n, int top, int left) const {
    top += own_top() + threadIdx.x % 32 / 4;
    left += own_left() + threadIdx.x % 4 * 2;
#pragma unroll
    for (int i = 0; i < OWN_M / 16; ++i) {
#pragma unroll
      for (int j = 0; j < OWN_N / 8; ++j) {
#pragma unroll
        for (int e = 0; e < 4; ++e) {
          const int row = top + 16 * i + e / 2 * 8, column = left + 8 * j + e % 2;
          if (row < m && column < n) c[row * n + column] = T(values[i][j][e]);
        }
      }
    }
  }
};
