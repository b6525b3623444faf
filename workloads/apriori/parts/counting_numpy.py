"""Counting a level's candidates on the host's threads."""

from functools import reduce

import numpy as np

from crosskernel.kit import blocks, parallel_for

# Groups of baskets in a slab. An item's bitset is then 4 KiB: long enough for NumPy's loops, while
# a few hundred items fit in a core's cache.
SLAB_GROUPS = 32


def count_in_threads(
    baskets: np.ndarray, itemsets: np.ndarray, parents: np.ndarray, threads: int, tile: int
) -> np.ndarray:
    """Each thread counts all candidates in its own share of the baskets, `tile` words at a time.

    A family is the candidates that differ only in their last item. The AND of their other items,
    the parent, is computed once for all of them.
    """
    present = np.zeros(baskets.shape[1], bool)
    present[itemsets] = True
    used, rows = np.flatnonzero(present), (present.cumsum() - 1)[itemsets.T]
    width = min(SLAB_GROUPS, blocks(len(baskets), threads))
    height = min(len(itemsets), max(1, tile // (16 * width)))
    # A family that crosses the edge of a tile is treated as two.
    is_first_child = np.diff(parents, prepend=-1) != 0
    is_first_child[::height] = True
    family, parent_rows = is_first_child.cumsum() - 1, rows[:-1].compress(is_first_child, axis=1)

    def count_share(_: int, start: int, stop: int) -> np.ndarray:
        counts = np.zeros(len(itemsets), np.int32)
        scratch = np.empty((3, height * 16 * width), np.uint64)
        ones = np.empty(height * 16 * width, np.uint8)
        for group in range(start, stop, width):
            slab = baskets[group : min(group + width, stop)].view(np.uint64)
            bits = slab.transpose(1, 0, 2)[used].reshape(len(used), -1)
            shape = (height, bits.shape[1])
            joint, other, shared, tally = (
                flat[: height * bits.shape[1]].reshape(shape) for flat in (*scratch, ones)
            )
            for first in range(0, len(itemsets), height):
                part = slice(first, first + height)
                family_of = family[part] - family[first]
                n, families = len(family_of), family_of[-1] + 1
                _gather(bits, rows[-1, part], joint)
                if len(parent_rows):
                    first_items, *rest = parent_rows[:, family[first] : family[first] + families]
                    common = _gather(bits, first_items, shared)
                    for items in rest:
                        common &= _gather(bits, items, other)
                    joint[:n] &= _gather(common, family_of, other)
                np.bitwise_count(joint[:n], out=tally[:n])
                counts[part] += tally[:n].sum(axis=1, dtype=np.uint16)
        return counts

    return reduce(np.add, parallel_for(len(baskets), count_share, threads))


def _gather(source: np.ndarray, rows: np.ndarray, scratch: np.ndarray) -> np.ndarray:
    """source[rows], written into `scratch`. Without `clip`, `take` would fill a temporary first."""
    return source.take(rows, axis=0, out=scratch[: len(rows)], mode="clip")
