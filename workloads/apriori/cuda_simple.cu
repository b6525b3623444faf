// A block owns a candidate. A thread ANDs one word of each of its items and counts the ones, and a
// warp's 32 words are one group of baskets, so its loads are coalesced.
constexpr int WORDS = 32;

extern "C" __global__ void count(const int* baskets, const int* itemsets, int* counts, int groups,
                                 int items, int size) {
  const int* itemset = itemsets + blockIdx.x * size;
  const int word = threadIdx.x % WORDS;
  int total = 0;
  for (int group = threadIdx.x / WORDS; group < groups; group += blockDim.x / WORDS) {
    int joint = -1;
    for (int j = 0; j < size; ++j) joint &= baskets[(group * items + itemset[j]) * WORDS + word];
    total += __popc(joint);
  }
  for (int step = 16; step > 0; step /= 2) total += __shfl_down_sync(0xffffffff, total, step);
  if (word == 0) atomicAdd(&counts[blockIdx.x], total);
}
