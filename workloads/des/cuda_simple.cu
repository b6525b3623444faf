__device__ long long permute(long long block, const long long* table) {
  long long moved = 0;
  for (int byte = 0; byte < 8; ++byte) moved |= table[256 * byte + (block >> 8 * byte & 255)];
  return moved;
}

// A thread owns one block of the message, and takes it through all sixteen rounds in registers.
// The tables stay in global memory: they are small, so the cache serves them.
extern "C" __global__ void cipher(const long long* source, long long* target, const int* keys,
                                  const int* boxes, const long long* initial,
                                  const long long* final, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const long long state = permute(source[i], initial);
  unsigned long long left = unsigned(state >> 32), right = unsigned(state);
  for (int round = 0; round < 16; ++round) {
    const unsigned long long wrapped = right << 33 | right << 1 | right >> 31;  // The expansion.
    unsigned mixed = left;
    for (int box = 0; box < 8; ++box)
      mixed ^= boxes[64 * box + ((wrapped >> (28 - 4 * box) ^ keys[8 * round + box]) & 63)];
    left = right;
    right = mixed;
  }
  target[i] = permute(right << 32 | left, final);
}
