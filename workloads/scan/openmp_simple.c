// Three passes: sum each block of terms, scan those totals, and scan each block from its offset.
// Sums are unsigned, since a block's total may wrap though no prefix does.
void scan(const int* terms, int* totals, int* sums, int count, int length) {
  const int blocks = (count + length - 1) / length;
#pragma omp parallel for
  for (int block = 0; block < blocks; ++block) {
    const int stop = block < blocks - 1 ? (block + 1) * length : count;
    unsigned total = 0;
    for (int i = block * length; i < stop; ++i) total += terms[i];
    totals[block] = total;
  }
  unsigned before = 0;  // Each total is replaced with the sum of those before it.
  for (int block = 0; block < blocks; ++block) {
    const unsigned own = totals[block];
    totals[block] = before;
    before += own;
  }
#pragma omp parallel for
  for (int block = 0; block < blocks; ++block) {
    const int stop = block < blocks - 1 ? (block + 1) * length : count;
    unsigned carry = totals[block];
    for (int i = block * length; i < stop; ++i) sums[i] = carry += terms[i];
  }
}
