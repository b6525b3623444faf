// Transposes a block as an 8×8 matrix of bits. Followed by a reordering of its bytes, that is DES's
// initial permutation, with no table.
__device__ unsigned long long transpose(unsigned long long x) {
  constexpr unsigned long long corners[] = {0x00AA00AA00AA00AA, 0x0000CCCC0000CCCC, 0xF0F0F0F0};
#pragma unroll
  for (int level = 0; level < 3; ++level) {
    const unsigned long long differ = (x ^ x >> (7 << level)) & corners[level];
    x ^= differ ^ differ << (7 << level);
  }
  return x;
}

__device__ unsigned rotate(unsigned x, int left) { return __funnelshift_l(x, x, left); }

// A thread owns one block at a time, and looks S-boxes up in shared memory. Random look-ups in one
// table would cause bank conflicts, so each lane has its own copy, wholly in its own bank.
//
// The halves are kept rotated by one bit. The six inputs of every second S-box then lie in separate
// bytes of a word, so the expansion is a rotation and a mask, and one __byte_perm joins a byte and
// the lane's offset into an address.
extern "C" __global__ void __launch_bounds__(BLOCK)
    cipher(const long long* __restrict__ source, long long* __restrict__ target,
           const int* __restrict__ keys, const int* __restrict__ boxes, int count) {
  // Indexed by [byte of the word][six input bits][odd or even S-box][lane].
  extern __shared__ unsigned copies[];
  for (int i = threadIdx.x; i < 8 * 64 * 32; i += BLOCK)
    copies[i] = rotate(boxes[64 * (7 - 2 * (i >> 12) - (i >> 5 & 1)) + (i >> 6 & 63)], 1);
  __syncthreads();
  const unsigned lane = threadIdx.x % 32 * 4;
  for (int i = blockIdx.x * BLOCK + threadIdx.x; i < count; i += gridDim.x * BLOCK) {
    const unsigned long long turned = transpose(source[i]);
    unsigned left = rotate(__byte_perm(turned, turned >> 32, 0x6420), 1);
    unsigned right = rotate(__byte_perm(turned, turned >> 32, 0x7531), 1);
#pragma unroll
    for (int round = 0; round < 16; ++round) {
      unsigned mixed = left;
#pragma unroll
      for (int parity = 0; parity < 2; ++parity) {
        const unsigned sixes = (rotate(right, -4 * parity) ^ keys[2 * round + parity]) & 0x3F3F3F3F;
#pragma unroll
        for (int byte = 0; byte < 4; ++byte) {
          const char* row = reinterpret_cast<const char*>(copies + 4096 * byte + 32 * parity);
          mixed ^= *reinterpret_cast<const unsigned*>(row +
                                                      __byte_perm(sixes, lane, 0x5504 + 16 * byte));
        }
      }
      left = right, right = mixed;
    }
    left = rotate(left, -1), right = rotate(right, -1);
    const unsigned long long high = __byte_perm(right, left, 0x7362);
    target[i] = transpose(high << 32 | __byte_perm(right, left, 0x5140));
  }
}
