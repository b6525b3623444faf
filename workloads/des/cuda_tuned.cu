// Bit slicing, explained in slicing.py. The host defines its wiring (ENTRY, EXPANSION, ADDED_TO)
// and the S-boxes' CIRCUITS as macros. All indices are known when loops are unrolled, so every
// array here lives in registers.

// A gate is one LOP3, which computes any bitwise function of three words, given its truth table.
template <int TABLE>
__device__ __forceinline__ unsigned gate(unsigned a, unsigned b, unsigned c) {
  unsigned result;
  asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(result) : "r"(a), "r"(b), "r"(c), "n"(TABLE));
  return result;
}

// Runs one S-box's circuit, and returns the number of wires. w starts with the box's six inputs and
// four planes of the left half. Each gate appends a wire, and the last four are the results.
// CIRCUITS is a case for each box, of statements like w[n++] = gate<0x96>(w[0], w[4], w[10]).
__device__ __forceinline__ int evaluate(int box, unsigned* w) {
  int n = 10;
  switch (box) { CIRCUITS }
  return n;
}

// Transposes two 32×32 matrices of bits, the blocks' low and high words, to turn blocks into planes
// or back. It swaps the off-diagonal quarters of ever smaller squares. The quarters of 16 and 8
// bits are whole bytes, which __byte_perm moves without a shift.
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

// One round: left, right = right, left ^ f(right, key). `keys` is the round's 48 key planes.
__device__ __forceinline__ void one_round(unsigned* left, unsigned* right, const int4* keys,
                                          unsigned two) {
  constexpr int expansion[] = {EXPANSION}, added_to[] = {ADDED_TO};
  alignas(int4) unsigned keyed[48];
#pragma unroll
  for (int i = 0; i < 12; ++i) reinterpret_cast<int4*>(keyed)[i] = keys[i];
#pragma unroll
  for (int i = 0; i < 48; ++i) {
    // Add the round key. A key plane is 0 or -1, so x + key × (2x + 1) equals x ^ key. It runs on
    // the multiplier, which is otherwise idle while gates keep the logic unit busy. `two` is an
    // argument because a literal 2 would be compiled to a shift, on the logic unit.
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

// A thread owns 32 blocks, as 64 planes in registers, and takes them through all 16 rounds without
// reading a table. Its blocks are 32 apart, so that a warp's loads and stores are coalesced.
extern "C" __global__ void __launch_bounds__(BLOCK, 1)
    cipher(const long long* __restrict__ source, long long* __restrict__ target,
           const int4* __restrict__ keys, int count, unsigned two) {
  constexpr int entry[] = {ENTRY};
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
  for (int round = 0; round < 16; ++round) one_round(left, right, keys + 12 * round, two);
#pragma unroll
  for (int i = 0; i < 32; ++i) words[entry[i]] = right[i], words[entry[32 + i]] = left[i];
  transpose(words);
#pragma unroll
  for (int i = 0; i < 32; ++i)
    if (32 * i < rest)
      (target + first)[32 * i] = (unsigned long long)words[32 + i] << 32 | words[i];
}
