// One pass. A block owns a tile, and holds it in registers while it looks back for the sum of the
// tiles before (see lookback.py). A warp owns a stretch of the tile, as ROWS rows of 128 terms, and
// a lane four neighbours in each row, which it moves in one access. Tiles are large, so that few
// look back and most of the GPU's registers hold terms. Sums are unsigned, since a tile's may wrap.
constexpr int WARPS = BLOCK / 32, ROW = 128, TILE = WARPS * ROWS * ROW;
// The blocks that fit a multiprocessor's registers, if a thread needs 32 besides its terms.
constexpr int RESIDENT = 65536 / (BLOCK * (4 * ROWS + 32));
enum Flag : unsigned { EMPTY, OWN, PREFIX };

// The sum of the values of this lane and those before it.
__device__ unsigned warp_scan(unsigned value, int lane) {
  for (int step = 1; step < 32; step *= 2) {
    const unsigned earlier = __shfl_up_sync(~0u, value, step);
    if (lane >= step) value += earlier;
  }
  return value;
}

__device__ unsigned warp_sum(unsigned value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(~0u, value);
#else
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(~0u, value, step);
  return value;
#endif
}

__device__ long long state_of(Flag flag, unsigned sum) { return (long long)flag << 32 | sum; }

// A warp publishes its tile's sum, and returns that of all the tiles before. It reads 32 states at
// a time, the nearest in lane 0. `volatile` takes them past this multiprocessor's cache.
__device__ unsigned look_back(volatile long long* states, int tile, unsigned own, int lane) {
  if (lane == 0) states[tile] = state_of(OWN, own);
  unsigned before = 0;
  bool done = false;
  for (int nearest = tile - 1; !done;) {
    const long long state = nearest >= lane ? states[nearest - lane] : state_of(PREFIX, 0);
    // Take the states up to the first that is not OWN. If that is EMPTY, its sum is 0, and the next
    // round starts from it.
    const int passed = __clz(__brev(__ballot_sync(~0u, state >> 32 != OWN)));
    if (lane <= passed) before += unsigned(state);
    done = __any_sync(~0u, lane == passed && state >> 32 == PREFIX);
    nearest -= passed;
  }
  before = warp_sum(before);
  if (lane == 0) states[tile] = state_of(PREFIX, before + own);
  return before;
}

// These two move four terms, of which `left` or fewer are within the array.
__device__ uint4 load_some(const int* from, int left) {
  return make_uint4(left > 0 ? from[0] : 0, left > 1 ? from[1] : 0, left > 2 ? from[2] : 0,
                    left > 3 ? from[3] : 0);
}

__device__ void store_some(int* to, uint4 pack, int left) {
  if (left > 0) to[0] = pack.x;
  if (left > 1) to[1] = pack.y;
  if (left > 2) to[2] = pack.z;
  if (left > 3) to[3] = pack.w;
}

// `__ldcs` and `__stcs` tell the caches that this data will not be used again.
template <bool WHOLE>
__device__ void scan_tile(const int* terms, int* sums, long long* states, int tile, int count) {
  __shared__ unsigned warp_sums[WARPS], before_tile;
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int first = tile * TILE + warp * ROWS * ROW + 4 * lane;
  uint4 packs[ROWS];
  unsigned own = 0;
#pragma unroll
  for (int row = 0; row < ROWS; ++row) {
    const int* from = terms + first + row * ROW;
    packs[row] = WHOLE ? __ldcs((const uint4*)from) : load_some(from, count - first - row * ROW);
  }
  // Ask the L2 cache for a later tile, so that memory stays busy while this block waits.
  if ((tile + AHEAD + 1LL) * TILE <= count) {
    for (int i = 32 * threadIdx.x; i < TILE; i += 32 * BLOCK) {
      asm volatile("prefetch.global.L2 [%0];" ::"l"(terms + (tile + AHEAD) * TILE + i));
    }
  }
#pragma unroll
  for (uint4& pack : packs) {
    pack.y += pack.x;
    pack.z += pack.y;
    pack.w += pack.z;
    own += pack.w;
  }

  // Other tiles wait for this one's sum, so that comes first.
  own = warp_sum(own);
  if (lane == 0) warp_sums[warp] = own;
  __syncthreads();
  if (warp == 0) {
    const unsigned tile_sum = warp_sum(lane < WARPS ? warp_sums[lane] : 0);
    const unsigned before = look_back(states, tile, tile_sum, lane);
    if (lane == 0) before_tile = before;
  }
  __syncthreads();

  // Scan each row across the lanes, and carry its sum to the next.
  unsigned carry = before_tile + warp_sum(lane < warp ? warp_sums[lane] : 0);
#pragma unroll
  for (int row = 0; row < ROWS; ++row) {
    const uint4 pack = packs[row];
    const unsigned through = warp_scan(pack.w, lane), before = carry + through - pack.w;
    carry += __shfl_sync(~0u, through, 31);
    const uint4 done = {before + pack.x, before + pack.y, before + pack.z, before + pack.w};
    int* to = sums + first + row * ROW;
    if (WHOLE) {
      __stcs((uint4*)to, done);
    } else {
      store_some(to, done, count - first - row * ROW);
    }
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT)
    scan(const int* terms, int* sums, long long* states, int count) {
  __shared__ int ticket;
  if (threadIdx.x == 0) ticket = atomicAdd((int*)(states + gridDim.x), 1);
  __syncthreads();
  if (ticket < count / TILE) {
    scan_tile<true>(terms, sums, states, ticket, count);
  } else {
    scan_tile<false>(terms, sums, states, ticket, count);
  }
}
