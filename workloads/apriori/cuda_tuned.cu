// The simple kernel loads every item of every candidate. These two keep in registers what several
// candidates share, and so load far less.
//
// An item's bitset for one group of 1,024 baskets is 128 bytes. Eight lanes read it, 16 bytes each,
// so a warp's load is four whole cache lines: one item in four groups.
constexpr unsigned ALL_LANES = 0xffffffff;
constexpr int QUADS = 8;  // The int4s in an item's bitset for one group.

__device__ int4 operator&(int4 a, int4 b) { return {a.x & b.x, a.y & b.y, a.z & b.z, a.w & b.w}; }

// Loads words[item * QUADS]. The address is one multiply-add: the compiler's own takes more
// instructions, on the integer units that the ANDs keep busy.
__device__ int4 load(const int4* words, unsigned item) {
  asm("mad.wide.u32 %0, %1, 128, %0;" : "+l"(words) : "r"(item));
  return __ldg(words);
}

// LOP3 computes any bitwise function of three words in one instruction. TABLE is the function's
// truth table, which is the function applied to A, B and C. With plain operators, the compiler
// makes five instructions of the adder's three.
constexpr int A = 0xf0, B = 0xcc, C = 0xaa;
template <int TABLE>
__device__ int lop3(int a, int b, int c) {
  asm("lop3.b32 %0, %0, %1, %2, %3;" : "+r"(a) : "r"(b), "r"(c), "n"(TABLE));
  return a;
}

// A population count takes as long as four logical operations, so a carry-save adder halves their
// number. Each bit of `ones` is the low bit of a running count. Two words are added to it, and only
// the carries, each worth 2, are counted. The total is 2 × carries + the bits left in `ones`. Here
// the two words are a0 & b0 and a1 & b1.
__device__ int count_carries(int& ones, int a0, int b0, int a1, int b1) {
  const int before = ones, half = lop3<A ^ (B & C)>(before, a0, b0);
  ones = lop3<A ^ (B & C)>(half, a1, b1);
  return __popc(lop3<(A & ~B) | (B & ~C)>(before, half, ones));
}

__device__ int count_carries(int& ones, int4 a, int4 b) {
  const int first = count_carries(ones, a.x, b.x, a.y, b.y);
  return first + count_carries(ones, a.z, b.z, a.w, b.w);
}

__device__ int warp_sum(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(ALL_LANES, value);
#else
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(ALL_LANES, value, step);
  return value;
#endif
}

// Level 2, whose candidates are all pairs of the frequent items. Their counts are the upper
// triangle of a matrix product, with AND for multiplying and a population count for adding, so it
// is tiled like one. A warp owns 8×4 pairs, so 12 loads serve 32 candidates, and a block's eight
// warps share their 32 items through the L1 cache.
extern "C" __global__ void __launch_bounds__(256, 2)
    count_pairs(const int4* __restrict__ baskets, const int* __restrict__ itemsets, int* counts,
                int groups, int items, int frequent) {
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int top = blockIdx.y * 16 + warp / 4 * 8, left = blockIdx.x * 16 + warp % 4 * 4;
  if (top >= left + 3 || left >= frequent) return;
  // The warp's 8 row items, then its 4 column items. The candidates begin (a, b), (a, c), (a, d),
  // so they list the frequent items in order.
  int item[12], ones[8][4] = {}, twos[8][4] = {};
#pragma unroll
  for (int i = 0; i < 12; ++i) {
    const int rank = min(i < 8 ? top + i : left + i - 8, frequent - 1);
    item[i] = itemsets[max(2 * rank - 1, 0)];
  }
  for (int group = blockIdx.z * 4 + lane / QUADS; group < groups; group += gridDim.z * 4) {
    const int4* words = baskets + group * items * QUADS + lane % QUADS;
    int4 columns[4];
#pragma unroll
    for (int j = 0; j < 4; ++j) columns[j] = load(words, item[8 + j]);
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int4 row = load(words, item[i]);
#pragma unroll
      for (int j = 0; j < 4; ++j) twos[i][j] += count_carries(ones[i][j], row, columns[j]);
    }
  }
  // Sum each pair's count over the warp, and leave pair p's with lane p.
  int own = 0;
#pragma unroll
  for (int pair = 0; pair < 32; ++pair) {
    const int total = warp_sum(2 * twos[pair / 4][pair % 4] + __popc(ones[pair / 4][pair % 4]));
    if (lane == pair) own = total;
  }
  const int i = top + lane / 4, j = left + lane % 4;
  // The place of the pair in the upper triangle, row by row, is its candidate's number.
  if (i < j && j < frequent) atomicAdd(&counts[i * (2 * frequent - i - 3) / 2 + j - 1], own);
}

// Every other level. A warp owns a run of 32 candidates and counts them in turn, over a slab of
// baskets. Candidates are sorted, so neighbours mostly differ only in their last item. The AND of
// all items but the last (the parent), and of all but the last two (the grandparent), stay in
// registers until they change. So a candidate costs about two loads a word, however many items it
// has.
extern "C" __global__ void __launch_bounds__(BLOCK)
    count_runs(const int4* __restrict__ baskets, const int* __restrict__ itemsets, int* counts,
               int groups, int items, int candidates, int size) {
  const int lane = threadIdx.x % 32, first = blockIdx.x * BLOCK + threadIdx.x - lane;
  const int length = min(32, candidates - first);
  if (length <= 0) return;
  // Each lane reads one candidate, and finds whether it differs from the one before. Item 0 is in
  // every basket, so it stands in for an item that a short candidate lacks.
  const int* own = itemsets + (first + min(lane, length - 1)) * size;
  const int last = own[size - 1], penultimate = size > 1 ? own[size - 2] : 0;
  bool new_grandparent = lane == 0;
  if (lane > 0 && lane < length) {
#pragma unroll 1
    for (int j = 0; j < size - 2; ++j) new_grandparent |= own[j] != own[j - size];
  }
  const unsigned new_grandparents = __ballot_sync(ALL_LANES, new_grandparent);
  const unsigned new_parents =
      new_grandparents |
      __ballot_sync(ALL_LANES, penultimate != __shfl_up_sync(ALL_LANES, penultimate, 1));
  int count = 0;
  for (int slab = blockIdx.y * 4 * DEPTH; slab < groups; slab += gridDim.y * 4 * DEPTH) {
    const int4* words[DEPTH];
    int4 grandparent[DEPTH], parent[DEPTH];
    const int group = slab + lane / QUADS;
#pragma unroll
    for (int d = 0; d < DEPTH; ++d)
      words[d] = baskets + min(group + 4 * d, groups - 1) * items * QUADS + lane % QUADS;
    for (int turn = 0; turn < length; ++turn) {
      if (new_grandparents >> turn & 1) {
#pragma unroll
        for (int d = 0; d < DEPTH; ++d) {
          const int valid = -(group + 4 * d < groups);  // All ones, or 0 past the last group.
          grandparent[d] = {valid, valid, valid, valid};
        }
#pragma unroll 1
        for (int j = 0; j < size - 2; ++j) {
          const int item = itemsets[(first + turn) * size + j];
#pragma unroll
          for (int d = 0; d < DEPTH; ++d) grandparent[d] = grandparent[d] & load(words[d], item);
        }
      }
      if (new_parents >> turn & 1) {
        const int item = __shfl_sync(ALL_LANES, penultimate, turn);
#pragma unroll
        for (int d = 0; d < DEPTH; ++d) parent[d] = grandparent[d] & load(words[d], item);
      }
      const int item = __shfl_sync(ALL_LANES, last, turn);
      int ones = 0, twos = 0;
#pragma unroll
      for (int d = 0; d < DEPTH; ++d) twos += count_carries(ones, parent[d], load(words[d], item));
      const int total = warp_sum(2 * twos + __popc(ones));
      if (lane == turn) count += total;
    }
  }
  if (lane < length) atomicAdd(&counts[first + lane], count);
}
