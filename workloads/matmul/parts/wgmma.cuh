// Half types on Hopper. One block stays on each multiprocessor, and takes tile after tile of c.
//
// Its warps have different jobs. One thread, the producer, has the copy engine fill a ring of
// stages in shared memory. Two warpgroups, the consumers, each multiply 64 of a stage's rows,
// straight from shared memory. They meet only at each stage's barriers, so the producer is already
// fetching the next tile while the consumers write this one.
//
// The blocks of a cluster take tiles one above another, which need the same columns of b. Each
// fetches a share of those for all, which spares the L2 cache a third of its traffic.
#include "hopper.cuh"
#include "order.cuh"

constexpr int TILE_M = 128, TILE_N = 256, DEPTH = 64, STAGES = 4, CONSUMER_WARPS = 8;
// A box's rows are 128 bytes long. They are swizzled: the 16-byte piece p of row r lies at place
// p ^ r % 8, so that the same piece of eight rows covers all the banks.
constexpr int BOX = 64, BOXES = TILE_N / BOX;

struct Stage {
  T a[TILE_M][DEPTH], b[BOXES][DEPTH][BOX];
};

struct Shared {
  Stage stages[STAGES];
  T results[CONSUMER_WARPS][2][16][BOX];  // A warp fills one box while its other is being sent.
  Barrier filled[STAGES], emptied[STAGES];
};
static_assert(sizeof(Shared) == SHARED_BYTES);

// Calls `visit(top, left)` for each of this block's tiles. One may lie wholly below c.
template <typename Visit>
__device__ void for_each_tile(int m, int n, Visit visit) {
  const int down = (m + CLUSTER * TILE_M - 1) / (CLUSTER * TILE_M);
  const int across = (n + TILE_N - 1) / TILE_N;
  for (int tile = blockIdx.x / CLUSTER; tile < down * across; tile += gridDim.x / CLUSTER) {
    const int2 place = place_of(tile, down, across);
    visit((place.y * CLUSTER + blockIdx.x % CLUSTER) * TILE_M, place.x * TILE_N);
  }
}

// `turn` counts the stages used so far, here and in `consume`: its remainder is the place in the
// ring, and its quotient the phase of that place's barriers.
__device__ void produce(Shared& shared, const TensorMap& a, const TensorMap& b, int m, int n,
                        int k) {
  unsigned turn = 0;
  for_each_tile(m, n, [&](int top, int left) {
    for (int start = 0; start < k; start += DEPTH, ++turn) {
      Stage& stage = shared.stages[turn % STAGES];
      Barrier& filled = shared.filled[turn % STAGES];
      shared.emptied[turn % STAGES].wait(turn / STAGES - 1);
      filled.arrive_expecting(sizeof(Stage));
      fetch(stage.a, a, top, start, filled);
#pragma unroll
      for (int i = 0; i < BOXES / CLUSTER; ++i) {
        const int box = i * CLUSTER + blockIdx.x % CLUSTER;
        if (CLUSTER > 1) {
          fetch_for_cluster(stage.b[box], b, start, left + box * BOX, filled);
        } else {
          fetch(stage.b[box], b, start, left + box * BOX, filled);
        }
      }
    }
  });
}

// A warp writes its 16 rows of a tile, a box at a time, through shared memory. The copy engine
// takes them from there if the rows of c are aligned, and otherwise the lanes do.
__device__ void write(T (&boxes)[2][16][BOX], const float (&sums)[128], const TensorMap& c_map,
                      T* c, int m, int n, int top, int left) {
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int i = 0; i < BOXES; ++i, left += BOX) {
    auto& box = boxes[i % 2];
    const auto at = [&](int y, int x) { return &box[y][x ^ y % 8 * 8]; };
    if (ALIGNED) wait_for_sends<1>();
    __syncwarp();
#pragma unroll
    for (int x = 0; x < BOX; x += 16)
      store_square(at(lane % 16, x + lane / 16 * 8), &sums[(i * BOX + x) / 2]);
    if (ALIGNED) publish();
    __syncwarp();
    if (ALIGNED) {
      if (lane == 0) send(box, c_map, top, left);
    } else {
#pragma unroll 8
      for (int y = 0; y < 16; ++y) {
        for (int x = lane; x < lane + BOX; x += 32) {
          const T value = *at(y, x);
          if (top + y < m && left + x < n) c[(top + y) * n + left + x] = value;
        }
      }
    }
  }
}

__device__ void consume(Shared& shared, const TensorMap& c_map, T* c, int m, int n, int k) {
  // The shuffle shows the compiler that this is the same in all lanes.
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0), lane = threadIdx.x % 32;
  // Every block of the cluster writes into this block's stages, so each has to be told.
  const auto release = [&](unsigned turn) {
    if (lane < CLUSTER) shared.emptied[turn % STAGES].arrive_in(lane);
  };
  float sums[128] = {};
  unsigned turn = 0;
  for_each_tile(m, n, [&](int top, int left) {
    for (int start = 0; start < k; start += DEPTH, ++turn) {
      const Stage& stage = shared.stages[turn % STAGES];
      const auto a = describe(stage.a[warp / 4 * 64], 0);
      const auto b = describe(stage.b[0][0], sizeof(stage.b[0]));
      shared.filled[turn % STAGES].wait(turn / STAGES);
      begin_batch();
#pragma unroll
      for (int i = 0; i < DEPTH; i += 16)  // A description counts in pieces of eight elements.
        start_product(sums, a + i / 8, b + i * BOX / 8, start + i > 0);
      end_batch();
      // This batch keeps the tensor cores busy while the stage before it is handed back.
      wait_for_batches<1>(sums);
      if (start > 0) release(turn - 1);
    }
    wait_for_batches<0>(sums);
    release(turn - 1);
    write(shared.results[warp], sums, c_map, c, m, n, top + 16 * warp, left);
  });
  wait_for_sends<0>();
}

extern "C" __global__ void __cluster_dims__(CLUSTER, 1, 1)
    __launch_bounds__(32 * CONSUMER_WARPS + 32, 1)
        specialised(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b,
                    const __grid_constant__ TensorMap c_map, T* c, int m, int n, int k) {
  extern __shared__ __align__(1024) unsigned char memory[];  // The swizzle's period.
  Shared& shared = *reinterpret_cast<Shared*>(memory);
  if (threadIdx.x < STAGES) {
    shared.filled[threadIdx.x].start(1);
    shared.emptied[threadIdx.x].start(CLUSTER * CONSUMER_WARPS);
    publish();
  }
  sync_cluster();
  if (threadIdx.x < 32 * CONSUMER_WARPS) {
    consume(shared, c_map, c, m, n, k);
  } else if (threadIdx.x == 32 * CONSUMER_WARPS) {
    produce(shared, a, b, m, n, k);
  }
  __syncwarp();
  sync_cluster();  // No block may leave while another can still arrive at its barriers.
}
