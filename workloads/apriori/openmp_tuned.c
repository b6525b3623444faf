// A thread owns a part of the baskets, and counts candidates into a private array, which is added
// up at the end. It takes its baskets a slab at a time: the bitsets of just the items that this
// level uses, copied into aligned rows that stay in its cache while all the candidates pass over.
//
// Candidates are in order, so neighbours start with the same items. The AND of each prefix is kept
// until it changes, and most candidates cost one AND and one population count for each word.
#include <stdint.h>
#include <string.h>

#include "parts/ones.h"

enum { WORDS = 16 };  // Of 64 bits, for an item in a group of baskets.
enum { LINE = 16 };   // Integers in a cache line, which keeps private arrays apart.

typedef struct {
  uint64_t* rows;  // One for each used item, and then spare ones.
  int used, groups;
} Slab;

static inline uint64_t* row_of(Slab slab, int row) {
  return slab.rows + (int64_t)row * slab.groups * WORDS;
}

// Level 1 reads each word once, so it needs no slab. Its candidates are all the items, in order.
static void count_items(const int* baskets, int* counts, int groups, int items, int first,
                        int end) {
  for (int64_t group = 0; group < groups; ++group)
    for (int item = first; item < end; ++item) {
      uint64_t words[WORDS], total = 0;
      memcpy(words, baskets + (group * items + item) * 2 * WORDS, sizeof words);
      for (int word = 0; word < WORDS; ++word) total += __builtin_popcountll(words[word]);
      counts[item] += total;
    }
}

// Counts a tile of TILE × TILE pairs of rows. Where counting is as quick as loading, all the sums
// are kept in registers, as in a matrix product, so that 2 × TILE loads serve them all.
static inline void count_tile(Slab slab, int top, int left, uint64_t totals[TILE][TILE]) {
  const int words = slab.groups * WORDS;
  if (!COUNTS_VECTORS) {
    for (int i = 0; i < TILE; ++i)
      for (int j = 0; j < TILE; ++j)
        totals[i][j] = ones_in_both(row_of(slab, top + i), row_of(slab, left + j), words);
    return;
  }
  for (int word = 0; word < words; ++word)
#pragma GCC unroll 4
    for (int i = 0; i < TILE; ++i)
#pragma GCC unroll 4
      for (int j = 0; j < TILE; ++j)
        totals[i][j] +=
            __builtin_popcountll(row_of(slab, top + i)[word] & row_of(slab, left + j)[word]);
}

// Level 2 is all the pairs of rows. A tile may reach into the spare rows, whose sums are dropped.
static void count_pairs(Slab slab, int* counts, int share, int shares) {
  for (int top = share * TILE; top < slab.used; top += shares * TILE)
    for (int left = top; left < slab.used; left += TILE) {
      uint64_t totals[TILE][TILE] = {{0}};
      count_tile(slab, top, left, totals);
#pragma GCC unroll 4
      for (int i = 0; i < TILE; ++i)
#pragma GCC unroll 4
        for (int j = 0; j < TILE; ++j) {
          const int64_t a = top + i, b = left + j;
          if (a < b && b < slab.used)
            counts[a * (2 * slab.used - a - 1) / 2 + b - a - 1] += totals[i][j];
        }
    }
}

// The AND of a candidate's items 0 to j. Beyond the first item, it is kept in spare row j.
static inline uint64_t* prefix_of(Slab slab, const int* itemset, const int* places, int j) {
  return row_of(slab, j ? slab.used + j : places[itemset[0]]);
}

static void count_longer(Slab slab, const int* itemsets, const int* places, int* counts, int size,
                         int first, int end) {
  const int words = slab.groups * WORDS;
  for (int candidate = first; candidate < end; ++candidate) {
    const int* itemset = itemsets + candidate * size;
    int same = 0;  // Leading items that it shares with the candidate before.
    if (candidate > first)
      while (same < size - 1 && itemset[same] == itemset[same - size]) ++same;
    for (int j = same ? same : 1; j < size - 1; ++j) {
      const uint64_t* shorter = prefix_of(slab, itemset, places, j - 1);
      const uint64_t* item = row_of(slab, places[itemset[j]]);
      uint64_t* prefix = prefix_of(slab, itemset, places, j);
#pragma omp simd
      for (int word = 0; word < words; ++word) prefix[word] = shorter[word] & item[word];
    }
    const uint64_t* parent = prefix_of(slab, itemset, places, size - 2);
    const uint64_t* last = row_of(slab, places[itemset[size - 1]]);
    counts[candidate] += ones_in_both(parent, last, words);
  }
}

// Lists the items that any candidate has, gives each its place in that list, and counts them.
static int list_used(const int* itemsets, int entries, int items, int* used, int* places) {
  memset(places, 0, items * sizeof *places);
  for (int i = 0; i < entries; ++i) places[itemsets[i]] = 1;
  int count = 0;
  for (int item = 0; item < items; ++item)
    if (places[item]) used[count] = item, places[item] = count++;
  return count;
}

// Where piece `index` starts, if `count` things are cut into even pieces.
static inline int cut(int count, int index, int pieces) { return (int64_t)count * index / pieces; }

// There is a task for each thread: one of `parts` of the baskets, and a share of the candidates.
// Each has a slab of `rows` × `width` groups.
void count(const int* baskets, const int* itemsets, int* counts, int* partials, uint64_t* slabs,
           int* used, int* places, int groups, int items, int candidates, int size, int rows,
           int width, int parts, int tasks) {
  const int used_count = list_used(itemsets, candidates * size, items, used, places);
  const int shares = tasks / parts;
  const int64_t pitch = candidates + LINE;
#pragma omp parallel
  {
#pragma omp for schedule(static)
    for (int part = 0; part < parts; ++part)
      memset(partials + part * pitch, 0, pitch * sizeof(int));

#pragma omp for schedule(static)
    for (int task = 0; task < tasks; ++task) {
      const int part = task / shares, share = task % shares;
      const int first = cut(candidates, share, shares), end = cut(candidates, share + 1, shares);
      const int stop = cut(groups, part + 1, parts);
      int* partial = partials + part * pitch;
      for (int start = cut(groups, part, parts); start < stop; start += width) {
        const int* source = baskets + (int64_t)start * items * 2 * WORDS;
        const Slab slab = {slabs + (int64_t)task * rows * width * WORDS, used_count,
                           stop - start < width ? stop - start : width};
        if (size == 1) {
          count_items(source, partial, slab.groups, items, first, end);
          continue;
        }
        for (int64_t group = 0; group < slab.groups; ++group)
          for (int row = 0; row < slab.used; ++row)
            memcpy(row_of(slab, row) + group * WORDS,
                   source + (group * items + used[row]) * 2 * WORDS, WORDS * sizeof(uint64_t));
        if (size == 2)
          count_pairs(slab, partial, share, shares);
        else
          count_longer(slab, itemsets, places, partial, size, first, end);
      }
    }

#pragma omp for schedule(static) nowait
    for (int task = 0; task < tasks; ++task) {
      const int first = cut(candidates, task, tasks), end = cut(candidates, task + 1, tasks);
      for (int part = 0; part < parts; ++part)
        for (int i = first; i < end; ++i) counts[i] += partials[part * pitch + i];
    }
  }
}
