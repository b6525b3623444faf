// A query's nearest references so far, as a binary heap of k keys with the furthest on top. A key
// has the distance's bits in its high half and the index in its low half, so keys compare as
// (distance, index) does.
#include <stdint.h>

typedef union {
  float value;
  uint32_t bits;
} Distance;

static const uint64_t EMPTY = 0x7f800000ffffffff;  // Index -1, at an infinite distance.

static inline uint64_t key_of(float distance, int index) {
  return (uint64_t)(Distance){.value = distance}.bits << 32 | (uint32_t)index;
}

static inline float distance_of(uint64_t key) { return (Distance){.bits = key >> 32}.value; }

// Drops the furthest key, and sinks the new one to its place.
static void replace_top(uint64_t* heap, ptrdiff_t k, uint64_t key) {
  ptrdiff_t at = 0;
  for (ptrdiff_t child = 1; child < k; at = child, child = 2 * at + 1) {
    child += child + 1 < k && heap[child + 1] > heap[child];
    if (heap[child] <= key) break;
    heap[at] = heap[child];
  }
  heap[at] = key;
}

// Merges each query's heaps into its first, and empties that into a sorted list.
void merge(uint64_t* heaps, float* distances, int* indices, int threads, int m, int k, int slabs) {
#pragma omp parallel for num_threads(threads) if (m > 1)
  for (ptrdiff_t q = 0; q < m; ++q) {
    uint64_t* heap = heaps + q * k;
    for (ptrdiff_t slab = 1; slab < slabs; ++slab) {
      const uint64_t* other = heap + slab * m * k;
      for (int j = 0; j < k; ++j) {
        if (other[j] < heap[0]) replace_top(heap, k, other[j]);
      }
    }
    for (int j = k - 1; j >= 0; --j) {
      distances[q * k + j] = distance_of(heap[0]);
      indices[q * k + j] = (int32_t)heap[0];
      replace_top(heap, j, heap[j]);
    }
  }
}
