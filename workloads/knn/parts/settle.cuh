// From a query's skimmed minima to its exact list.

// A distance above its index, so that keys order as (distance, index) does. Index -1 comes last.
using Key = unsigned long long;

__device__ Key key_of(float distance, unsigned index) {
  return (Key)__float_as_uint(distance) << 32 | index;
}

__device__ float distance_of(Key key) { return __uint_as_float(key >> 32); }

constexpr int CLASSES = 2 * K > 256 ? 2 * K : 256;  // Of groups: so many that few of k share one.
constexpr int POOL = CLASSES + THREADS, FEW_KEYS = 64;
constexpr float UNIT = PRODUCT ? 0x1.04p-11f : 0, EPSILON = (D + 8) * 0x1p-21f;

// By the whole block, between barriers. A few keys each count those before them. More go through a
// bitonic network whose every exchange puts the lesser key first, so that it needs no padding.
__device__ void sort(Key* keys, int count) {
  const int t = threadIdx.x;
  if (count <= FEW_KEYS) {
    __syncthreads();
    const Key own = keys[min(t, count - 1)];
    int place = 0;
    for (int j = 0; t < count && j < count; ++j) place += j < t ? keys[j] <= own : keys[j] < own;
    __syncthreads();
    if (t < count) keys[place] = own;
  }
  for (int size = 2; count > FEW_KEYS && size < 2 * count; size *= 2) {
    for (int step = size / 2; step; step /= 2) {
      __syncthreads();
#pragma unroll 1
      for (int i = t; i < count; i += THREADS) {
        const int j = i ^ (2 * step == size ? size - 1 : step);
        if (j < i || j >= count) continue;
        const Key own = keys[i], other = keys[j];
        keys[i] = min(own, other), keys[j] = max(own, other);
      }
    }
  }
  __syncthreads();
}

// A block owns a query. Any k groups hold k references, so the k-th least of the minima is a bar
// that the list will clear. Only groups under it are measured, and only references under it join
// the list in a shared pool, which is seldom more than a few longer than k when it is sorted.
extern "C" __global__ void __launch_bounds__(THREADS)
    settle(const float* __restrict__ references, const float* __restrict__ queries,
           const float* __restrict__ minima, const float* query_offsets, const float* frame,
           float* distances, int* indices, int top, int first, int n, int shift, int pitch) {
  __shared__ __align__(16) Key pool[POOL];
  __shared__ unsigned short chosen[GROUPS];
  __shared__ int pooled, count, kth;
  const int t = threadIdx.x, q = top + blockIdx.x, groups = ((n - 1) >> shift) + 1;
  minima += blockIdx.x * pitch, distances += q * K, indices += q * K;
  const float length = PRODUCT ? -2 * query_offsets[q] : 0, scale = PRODUCT ? frame[D] : 1;
  // Underflow adds a little to each bound: of float32's squares, and of float16's coordinates.
  const float lost = sqrtf(D) * 0x1p-61f;
  const float moved = 2 * UNIT * (sqrtf(length) + sqrtf(D) * 0x1p-13f);
  const auto widen = [&](float x) {
    return (sqrtf(x * x + 3 * EPSILON * length) + moved) * (1 + 2 * UNIT + 2 * EPSILON);
  };

  float* const leasts = (float*)pool;
  if (t == 0) kth = 0;
  for (int c = t; c < CLASSES; c += THREADS) {
    float least = infinity();
#pragma unroll
    for (int g = 0; g < GROUPS; g += CLASSES)
      least = fminf(least, c + g < groups ? minima[c + g] : infinity());
    leasts[c] = least;
  }
  __syncthreads();
  // The k-th least is the greatest with fewer than k below it. Counting needs no further barriers.
  for (int c = t; c < CLASSES; c += THREADS) {
    int below = 0;
#pragma unroll 32
    for (int other = 0; other < CLASSES; ++other) below += leasts[other] < leasts[c];
    if (below < K) atomicMax(&kth, __float_as_int(leasts[c]));
  }
  __syncthreads();
  const float reach = widen(sqrtf(__int_as_float(kth)));
  // Clamping shortens distances by any amount, so one that it may have touched is no bar.
  const bool clamped = PRODUCT && sqrtf(length) + reach > LIMIT / 2;
  Key bar = key_of(clamped ? infinity() : reach / scale + lost, ~0u);
  for (int j = t; j < K; j += THREADS)
    pool[j] = first ? key_of(distances[j], indices[j]) : key_of(infinity(), ~0u);
  if (t == 0) pooled = K, count = 0;
  __syncthreads();
  bar = min(bar, pool[K - 1]);
  const float limit = widen((distance_of(bar) + lost) * scale);
  static_assert(GROUPS <= 64 * THREADS);
  unsigned long long near = 0;  // Gathered first, so that no load waits for an atomic.
#pragma unroll
  for (int i = 0; i < GROUPS / THREADS; ++i) {
    const int g = i * THREADS + t;
    if ((minima[min(g, groups - 1)] <= limit * limit) & (g < groups)) near |= 1ull << i;
  }
  for (; near; near &= near - 1) chosen[atomicAdd(&count, 1)] = (__ffsll(near) - 1) * THREADS + t;
  __syncthreads();

  const auto keep_nearest = [&] {
    sort(pool, pooled);
    bar = min(bar, pool[K - 1]);
    if (t == 0) pooled = K;
    __syncthreads();
  };
  const int total = count << shift, asked[] = {q};
  for (int start = 0; start < total; start += THREADS / LANES * AHEAD) {
    int rows[AHEAD];
    unsigned wanted = 0;
    for (int u = 0; u < AHEAD; ++u) {
      const int at = start + (THREADS * u + t) / LANES;
      const int row = chosen[min(at, total - 1) >> shift] << shift | at & (1 << shift) - 1;
      wanted |= (at < total && row < n && t % LANES == 0) << u;
      rows[u] = min(row, n - 1);
    }
    float sums[1][AHEAD] = {};
    measure(references, rows, queries, asked, sums);
    const float furthest = distance_of(bar) * distance_of(bar) * (1 + 0x1p-20f);
    for (int u = 0; u < AHEAD; ++u) wanted &= ~((sums[0][u] > furthest) << u);
    // In a turn each thread offers one key at most, which the pool always has room for.
    while (__syncthreads_or(wanted)) {
      Key key = ~0ull;
      for (int u = 0; u < AHEAD; ++u) {
        if ((wanted & -wanted) == 1 << u) key = key_of(sums[0][u], first + rows[u]);
      }
      key = wanted ? key_of(sqrtf(distance_of(key)), key) : key;
      wanted &= wanted - 1;
      const int place = key < bar ? atomicAdd(&pooled, 1) : 0;
      if (key < bar) pool[place] = key;
      if (__syncthreads_or(place >= CLASSES)) keep_nearest();
    }
  }
  keep_nearest();
  for (int j = t; j < K; j += THREADS) distances[j] = distance_of(pool[j]), indices[j] = pool[j];
}
