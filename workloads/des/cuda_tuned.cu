// The host defines the wiring (ENTRY, EXPANSION, ADDED_TO) and the CIRCUITS, as cases of a switch.

// Any function of three words, bit by bit, in one instruction.
template <int TABLE>
__device__ __forceinline__ unsigned gate(unsigned a, unsigned b, unsigned c) {
  unsigned result;
  asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(result) : "r"(a), "r"(b), "r"(c), "n"(TABLE));
  return result;
}

// Appends a box's gates to its ten inputs, and returns the number of wires.
__device__ __forceinline__ int evaluate(int box, unsigned* w) {
  int n = 10;
  switch (box) { CIRCUITS }
  return n;
}

// Turns two squares of 32×32 bits, by exchanging ever smaller corners. Bytes need no shift.
__device__ __forceinline__ void transpose(unsigned* words) {
  constexpr int SELECT = 0xCA;  // a ? b : c
#pragma unroll
  for (int level = 4; level >= 0; --level) {
    const unsigned step = 1 << level, low = ~0u / ((1 << step) + 1);
#pragma unroll
    for (int i = 0; i < 64; ++i) {
      if (i & step) continue;
      const unsigned a = words[i], b = words[i + step];
      words[i] = step < 8 ? gate<SELECT>(low, a, b << step)
                          : __byte_perm(a, b, step == 8 ? 0x6240 : 0x5410);
      words[i + step] = step < 8 ? gate<SELECT>(low, a >> step, b)
                                 : __byte_perm(a, b, step == 8 ? 0x7351 : 0x7632);
    }
  }
}

// A thread owns 32 blocks, turned so that each register holds one bit of them all. Permutations
// then cost nothing, no table is read, and one instruction does a gate of an S-box for all 32.
extern "C" __global__ void __launch_bounds__(BLOCK, 1)
    cipher(const long long* __restrict__ source, long long* __restrict__ target,
           const int4* __restrict__ keys, int count, unsigned two) {
  constexpr int entry[] = {ENTRY}, expansion[] = {EXPANSION}, added_to[] = {ADDED_TO};
  constexpr int unrolled = UNROLL;
  const int thread = blockIdx.x * BLOCK + threadIdx.x;
  const int first = thread / 32 * 1024 + thread % 32, rest = count - first;
  unsigned words[64], left[32], right[32];
#pragma unroll
  for (int i = 0; i < 32; ++i) {
    const long long block = 32 * i < rest ? (source + first)[32 * i] : 0;
    words[i] = block, words[32 + i] = block >> 32;
  }
  transpose(words);
#pragma unroll
  for (int i = 0; i < 32; ++i) left[i] = words[entry[i]], right[i] = words[entry[32 + i]];
#pragma unroll unrolled
  for (int round = 0; round < 16; ++round) {
    alignas(int4) unsigned keyed[48];
#pragma unroll
    for (int i = 0; i < 12; ++i) reinterpret_cast<int4*>(keyed)[i] = keys[12 * round + i];
#pragma unroll
    for (int i = 0; i < 48; ++i) {
      // With a key of 0 or −1 these are equal, and products run on a unit that is otherwise idle.
      // A literal 2 would be compiled to a shift, on the busy one.
      const unsigned x = right[expansion[i]];
      keyed[i] = MULTIPLY ? x + keyed[i] * (two * x + 1) : x ^ keyed[i];
    }
#pragma unroll
    for (int box = 0; box < 8; ++box) {
      unsigned wires[64];
#pragma unroll
      for (int i = 0; i < 10; ++i)
        wires[i] = i < 6 ? keyed[6 * box + i] : left[added_to[4 * box + i - 6]];
      const int sums = evaluate(box, wires) - 4;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int bit = added_to[4 * box + i];
        left[bit] = right[bit], right[bit] = wires[sums + i];
      }
    }
  }
#pragma unroll
  for (int i = 0; i < 32; ++i) words[entry[i]] = right[i], words[entry[32 + i]] = left[i];
  transpose(words);
#pragma unroll
  for (int i = 0; i < 32; ++i)
    if (32 * i < rest)
      (target + first)[32 * i] = (unsigned long long)words[32 + i] << 32 | words[i];
}
