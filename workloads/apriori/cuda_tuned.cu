// Lanes run along the words of a bitset, 16 bytes each, so a warp's load is four whole cache lines:
// one item in four groups. Both kernels keep in registers what several candidates share.
constexpr unsigned ALL = 0xffffffff;
constexpr int QUADS = 8;  // An item's int4s in a group.

__device__ int4 operator&(int4 a, int4 b) { return {a.x & b.x, a.y & b.y, a.z & b.z, a.w & b.w}; }

// The compiler's own addressing takes more instructions, on the units that the bitsets need.
__device__ int4 load(const int4* words, unsigned item) {
  asm("mad.wide.u32 %0, %1, 128, %0;" : "+l"(words) : "r"(item));
  return __ldg(words);
}

// Any function of three words, as one instruction. Written out, an adder's three become five.
constexpr int A = 0xf0, B = 0xcc, C = 0xaa;
template <int TABLE>
__device__ int lop3(int a, int b, int c) {
  asm("lop3.b32 %0, %0, %1, %2, %3;" : "+r"(a) : "r"(b), "r"(c), "n"(TABLE));
  return a;
}

// A population count costs four logical operations, so a carry-save adder halves their number. It
// adds a0 & b0 and a1 & b1 to the bits of `ones`, in three LOP3s, and counts the carries.
__device__ int carries(int& ones, int a0, int b0, int a1, int b1) {
  const int before = ones, half = lop3<A ^ (B & C)>(before, a0, b0);
  ones = lop3<A ^ (B & C)>(half, a1, b1);
  return __popc(lop3<(A & ~B) | (B & ~C)>(before, half, ones));
}

__device__ int carries(int& ones, int4 a, int4 b) {
  const int first = carries(ones, a.x, b.x, a.y, b.y);
  return first + carries(ones, a.z, b.z, a.w, b.w);
}

__device__ int warp_sum(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(ALL, value);
#else
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(ALL, value, step);
  return value;
#endif
}

// Level 2 is every pair of the frequent items: the upper triangle of a product of bit matrices. A
// warp owns 8×4 pairs, so 12 loads serve 32 of them, and a block's eight warps share 32 items.
extern "C" __global__ void __launch_bounds__(256, 2)
    count_pairs(const int4* __restrict__ baskets, const int* __restrict__ itemsets, int* counts,
                int groups, int items, int frequent) {
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int top = blockIdx.y * 16 + warp / 4 * 8, left = blockIdx.x * 16 + warp % 4 * 4;
  if (top >= left + 3 || left >= frequent) return;
  int item[12], ones[8][4] = {}, twos[8][4] = {};
#pragma unroll
  for (int i = 0; i < 12; ++i) {  // The first item's pairs list all the frequent items.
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
      for (int j = 0; j < 4; ++j) twos[i][j] += carries(ones[i][j], row, columns[j]);
    }
  }
  int own = 0;
#pragma unroll
  for (int pair = 0; pair < 32; ++pair) {
    const int total = warp_sum(2 * twos[pair / 4][pair % 4] + __popc(ones[pair / 4][pair % 4]));
    if (lane == pair) own = total;
  }
  const int i = top + lane / 4, j = left + lane % 4;
  if (i < j && j < frequent) atomicAdd(&counts[i * (2 * frequent - i - 3) / 2 + j - 1], own);
}

// A warp owns a run of 32 candidates and takes them in turn, over a slab of baskets. They are in
// order, so the AND of all items but the last (the parent), and of all but two (the stem), is
// mostly still in registers: a candidate costs about two loads a word, however long it is.
extern "C" __global__ void __launch_bounds__(BLOCK)
    count_runs(const int4* __restrict__ baskets, const int* __restrict__ itemsets, int* counts,
               int groups, int items, int candidates, int size) {
  const int lane = threadIdx.x % 32, first = blockIdx.x * BLOCK + threadIdx.x - lane;
  const int length = min(32, candidates - first);
  if (length <= 0) return;
  const int* own = itemsets + (first + min(lane, length - 1)) * size;
  const int last = own[size - 1], second = size > 1 ? own[size - 2] : 0;  // Item 0 changes no AND.
  bool new_stem = lane == 0;
  if (lane > 0 && lane < length) {
#pragma unroll 1
    for (int j = 0; j < size - 2; ++j) new_stem |= own[j] != own[j - size];
  }
  const unsigned new_stems = __ballot_sync(ALL, new_stem);
  const unsigned new_parents =
      new_stems | __ballot_sync(ALL, second != __shfl_up_sync(ALL, second, 1));
  int count = 0;
  for (int slab = blockIdx.y * 4 * DEPTH; slab < groups; slab += gridDim.y * 4 * DEPTH) {
    const int4* words[DEPTH];
    int4 stem[DEPTH], parent[DEPTH];
    const int group = slab + lane / QUADS;
#pragma unroll
    for (int d = 0; d < DEPTH; ++d)
      words[d] = baskets + min(group + 4 * d, groups - 1) * items * QUADS + lane % QUADS;
    for (int turn = 0; turn < length; ++turn) {
      if (new_stems >> turn & 1) {
#pragma unroll
        for (int d = 0; d < DEPTH; ++d) {
          const int real = -(group + 4 * d < groups);
          stem[d] = {real, real, real, real};
        }
#pragma unroll 1
        for (int j = 0; j < size - 2; ++j) {
          const int item = itemsets[(first + turn) * size + j];
#pragma unroll
          for (int d = 0; d < DEPTH; ++d) stem[d] = stem[d] & load(words[d], item);
        }
      }
      if (new_parents >> turn & 1) {
        const int item = __shfl_sync(ALL, second, turn);
#pragma unroll
        for (int d = 0; d < DEPTH; ++d) parent[d] = stem[d] & load(words[d], item);
      }
      const int item = __shfl_sync(ALL, last, turn);
      int ones = 0, twos = 0;
#pragma unroll
      for (int d = 0; d < DEPTH; ++d) twos += carries(ones, parent[d], load(words[d], item));
      const int total = warp_sum(2 * twos + __popc(ones));
      if (lane == turn) count += total;
    }
  }
  if (lane < length) atomicAdd(&counts[first + lane], count);
}
