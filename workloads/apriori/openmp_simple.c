// A thread owns a stretch of the candidates. For each, it ANDs the bitsets of all its items, one
// group of baskets at a time, and counts the ones.
enum { WORDS = 32 };

void count(const int* baskets, const int* itemsets, int* counts, int groups, int items,
           int candidates, int size) {
#pragma omp parallel for
  for (int candidate = 0; candidate < candidates; ++candidate) {
    const int* itemset = itemsets + candidate * size;
    int total = 0;
    for (int group = 0; group < groups; ++group) {
      int joint[WORDS];
      for (int word = 0; word < WORDS; ++word) joint[word] = -1;
      for (int j = 0; j < size; ++j) {
        const int* bitset = baskets + (group * items + itemset[j]) * WORDS;
        for (int word = 0; word < WORDS; ++word) joint[word] &= bitset[word];
      }
      for (int word = 0; word < WORDS; ++word) total += __builtin_popcount(joint[word]);
    }
    counts[candidate] += total;
  }
}
