// A rectangle of a matrix on its way from global to shared memory, held in a block's registers.

// PACK neighbouring elements of a row, which a single load or store moves. They are kept as plain
// bits, since the compiler would give each half its own register.
template <int BYTES>
constexpr auto bits() {
  if constexpr (BYTES == 2) return short();
  if constexpr (BYTES == 4) return int();
  if constexpr (BYTES == 8) return int2();
  if constexpr (BYTES == 16) return int4();
}
using Pack = decltype(bits<sizeof(T) * PACK>());

template <int ROWS, int COLUMNS>
struct Patch {
  static constexpr int ACROSS = COLUMNS / PACK, COUNT = ROWS * ACROSS / THREADS;
  static_assert(COUNT * THREADS == ROWS * ACROSS, "the threads must share the packs evenly");
  Pack packs[COUNT];

  // Where this thread's pack number i lies in the rectangle.
  static __device__ int row(int i) { return (threadIdx.x + i * THREADS) / ACROSS; }
  static __device__ int column(int i) { return (threadIdx.x + i * THREADS) % ACROSS * PACK; }

  __device__ float element(int i, int j) const {
    T values[PACK];
    memcpy(values, &packs[i], sizeof(Pack));
    return float(values[j]);
  }

  // What lies outside the matrix becomes zero. PACK divides `columns`, so no pack crosses an edge.
  __device__ void load(const T* __restrict__ matrix, int rows, int columns, int top, int left) {
#pragma unroll
    for (int i = 0; i < COUNT; ++i) {
      const int y = top + row(i), x = left + column(i);
      packs[i] = {};
      if (y < rows && x < columns)
        packs[i] = *reinterpret_cast<const Pack*>(&matrix[y * columns + x]);
    }
  }
};

// What a block needs for one step of DEPTH along k.
using PatchOfA = Patch<TILE_M, DEPTH>;
using PatchOfB = Patch<DEPTH, TILE_N>;
