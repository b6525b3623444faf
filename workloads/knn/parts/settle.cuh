// A block owns one query, and turns its skimmed minima into its exact list:
// 1. Find a cutoff. The k groups with the least minima hold k different references, so the k-th
//    neighbour is no further than the k-th least minimum.
// 2. Choose the groups whose minimum is within the cutoff. Usually these are few more than k.
// 3. Measure their references exactly. Those within the cutoff join a pool in shared memory.
// 4. Sort the pool, and write its first k.

// A key packs a distance into the high 32 bits and a reference's index into the low. Floats that
// are not negative order as their bits do, so the least key is the nearest reference, and the
// lowest index on a tie. Index -1, which marks an empty place, comes last.
using Key = unsigned long long;

__device__ Key key_of(float distance, unsigned index) {
  return (Key)__float_as_uint(distance) << 32 | index;
}

__device__ float distance_of(Key key) { return __uint_as_float(key >> 32); }

// Buckets of groups: enough that the k nearest groups seldom share one.
constexpr int BUCKETS = 2 * K > 256 ? 2 * K : 256;
// The pool is cut back to k keys once it passes BUCKETS, and a turn adds at most THREADS to it.
constexpr int POOL = BUCKETS + THREADS, FEW_KEYS = 64;
// The u and ε of groups.py: the relative errors of a float16 coordinate and of a float32 sum.
constexpr float UNIT = PRODUCT ? 0x1.04p-11f : 0, EPSILON = (D + 8) * 0x1p-21f;

// Sorts keys in shared memory; the whole block must call it. Up to FEW_KEYS, a thread finds its
// key's place by counting the smaller keys. More go through a bitonic network, in the form whose
// every exchange puts the lesser key first, which needs no padding to a power of two.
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

// An upper bound on the k-th least of a query's minima. The groups are dealt into buckets, and this
// is the k-th least of the buckets' minima, which is far cheaper to find and seldom larger.
__device__ float kth_least_minimum(const float* minima, int groups, float* bucket_minima,
                                   int& kth_bits) {
  const int t = threadIdx.x;
  if (t == 0) kth_bits = 0;
  for (int bucket = t; bucket < BUCKETS; bucket += THREADS) {
    float least = infinity();
#pragma unroll
    for (int g = 0; g < GROUPS; g += BUCKETS)
      least = fminf(least, bucket + g < groups ? minima[bucket + g] : infinity());
    bucket_minima[bucket] = least;
  }
  __syncthreads();
  // The k-th least is the greatest with fewer than k below it. Counting needs no further barriers.
  for (int bucket = t; bucket < BUCKETS; bucket += THREADS) {
    int below = 0;
#pragma unroll 32
    for (int other = 0; other < BUCKETS; ++other)
      below += bucket_minima[other] < bucket_minima[bucket];
    if (below < K) atomicMax(&kth_bits, __float_as_int(bucket_minima[bucket]));
  }
  __syncthreads();
  return __int_as_float(kth_bits);
}

// Appends to `chosen` the groups whose skimmed distance is at most `limit`, in any order.
__device__ void choose_groups(const float* minima, int groups, float limit, unsigned short* chosen,
                              int& chosen_count) {
  const int t = threadIdx.x;
  // A thread first marks its groups in a bit mask, so that no load waits for an atomic.
  static_assert(GROUPS <= 64 * THREADS);
  unsigned long long near = 0;
#pragma unroll
  for (int i = 0; i < GROUPS / THREADS; ++i) {
    const int g = i * THREADS + t;
    if ((minima[min(g, groups - 1)] <= limit * limit) & (g < groups)) near |= 1ull << i;
  }
  for (; near; near &= near - 1)
    chosen[atomicAdd(&chosen_count, 1)] = (__ffsll(near) - 1) * THREADS + t;
  __syncthreads();
}

// Cuts the pool back to its k least keys, in order, and lowers the cutoff to the last of them.
__device__ void keep_nearest(Key* pool, int& pooled, Key& cutoff) {
  sort(pool, pooled);
  cutoff = min(cutoff, pool[K - 1]);
  if (threadIdx.x == 0) pooled = K;
  __syncthreads();
}

// Adds to the pool those of a thread's measured rows that are within the cutoff. Bit u of `pending`
// says that rows[u] is this thread's to add.
__device__ void add_to_pool(const int (&rows)[AHEAD], const float (&squares)[AHEAD],
                            unsigned pending, int first, Key* pool, int& pooled, Key& cutoff) {
  // Most rows are ruled out by their squared distance, which saves taking its root.
  const float furthest = distance_of(cutoff) * distance_of(cutoff) * (1 + 0x1p-20f);
  for (int u = 0; u < AHEAD; ++u) pending &= ~((squares[u] > furthest) << u);
  // In a turn each thread adds at most one key, that of its lowest bit, so the pool always has
  // room.
  while (__syncthreads_or(pending)) {
    Key key = ~0ull;
    for (int u = 0; u < AHEAD; ++u) {
      if ((pending & -pending) == 1 << u) key = key_of(squares[u], first + rows[u]);
    }
    key = pending ? key_of(sqrtf(distance_of(key)), key) : key;
    pending &= pending - 1;
    const int place = key < cutoff ? atomicAdd(&pooled, 1) : 0;
    if (key < cutoff) pool[place] = key;
    if (__syncthreads_or(place >= BUCKETS)) keep_nearest(pool, pooled, cutoff);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    settle(const float* __restrict__ references, const float* __restrict__ queries,
           const float* __restrict__ minima, const float* query_offsets, const float* frame,
           float* distances, int* indices, int top, int first, int n, int shift, int pitch) {
  __shared__ __align__(16) Key pool[POOL];
  __shared__ unsigned short chosen[GROUPS];
  __shared__ int pooled, chosen_count, kth_bits;
  const int t = threadIdx.x, q = top + blockIdx.x, groups = ((n - 1) >> shift) + 1;
  minima += blockIdx.x * pitch, distances += q * K, indices += q * K;

  // The error bound of groups.py. Skimmed distances are `scale` times the true ones. The terms in
  // sqrtf(D) allow for underflow: of float32's squares, and of float16's coordinates.
  const float squared_norm = PRODUCT ? -2 * query_offsets[q] : 0, scale = PRODUCT ? frame[D] : 1;
  const float underflow = sqrtf(D) * 0x1p-61f;
  const float rounding = 2 * UNIT * (sqrtf(squared_norm) + sqrtf(D) * 0x1p-13f);
  const auto widen = [&](float x) {
    return (sqrtf(x * x + 3 * EPSILON * squared_norm) + rounding) * (1 + 2 * UNIT + 2 * EPSILON);
  };

  // 1. Find the cutoff. The pool is not in use yet, so the buckets borrow its memory.
  const float radius = widen(sqrtf(kth_least_minimum(minima, groups, (float*)pool, kth_bits)));
  // Clamping to LIMIT can shorten a distance by any amount, so a radius near it bounds nothing.
  const bool clamped = PRODUCT && sqrtf(squared_norm) + radius > LIMIT / 2;
  Key cutoff = key_of(clamped ? infinity() : radius / scale + underflow, ~0u);
  // The pool starts as the list that earlier chunks left, whose last key is also a cutoff.
  for (int j = t; j < K; j += THREADS)
    pool[j] = first ? key_of(distances[j], indices[j]) : key_of(infinity(), ~0u);
  if (t == 0) pooled = K, chosen_count = 0;
  __syncthreads();
  cutoff = min(cutoff, pool[K - 1]);

  // 2. Choose the groups.
  const float limit = widen((distance_of(cutoff) + underflow) * scale);
  choose_groups(minima, groups, limit, chosen, chosen_count);

  // 3. Measure their rows, as if the chosen groups lay end to end. A team's first lane adds its
  // rows.
  const int total = chosen_count << shift, query_ids[] = {q};
  for (int start = 0; start < total; start += THREADS / LANES * AHEAD) {
    int rows[AHEAD];
    unsigned pending = 0;
    for (int u = 0; u < AHEAD; ++u) {
      const int at = start + (THREADS * u + t) / LANES;
      const int row = chosen[min(at, total - 1) >> shift] << shift | at & (1 << shift) - 1;
      pending |= (at < total && row < n && t % LANES == 0) << u;
      rows[u] = min(row, n - 1);
    }
    float sums[1][AHEAD] = {};
    measure(references, rows, queries, query_ids, sums);
    add_to_pool(rows, sums[0], pending, first, pool, pooled, cutoff);
  }

  // 4. Sort, and write the list.
  keep_nearest(pool, pooled, cutoff);
  for (int j = t; j < K; j += THREADS) distances[j] = distance_of(pool[j]), indices[j] = pool[j];
}
