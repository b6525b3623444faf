"""The host's half of Apriori: from one level's counts to the next level's candidates.

An itemset is its items in ascending order. Without its last item, it is its parent; without any
one item, it is one of its faces. Each frequent itemset has a bitmask of the last items of its
frequent children. ANDing the masks of an itemset's faces then joins and prunes in one step, with
no sorting, hashing or searching, and the candidates can be counted before any is made.
"""

from typing import TYPE_CHECKING

import numpy as np

from crosskernel.kit import MAX_ELEMENTS, InputError, blocks, require_host_memory

if TYPE_CHECKING:
    from .workload import Params

_BLOCK_WORDS = 1 << 18  # Of masks at a time: all that is spent on a level that is then refused.
_NEGLIGIBLE_BYTES = 1 << 26  # Below this, asking what memory is free would cost more than a level.
_ONE = np.uint64(1)


class Search:
    """`candidates` has a row for each itemset to count, in order, and is empty at the end."""

    items: np.ndarray  # The frequent ones. `lasts` and `masks` know an item by its place here.
    lasts: np.ndarray  # Of each candidate.
    faces: np.ndarray  # By the place of the item left out, then by frequent itemset.
    masks: np.ndarray  # A row of words for each frequent itemset of the faces' size.

    def __init__(self, items: int, params: "Params") -> None:
        self.params = params
        self.candidates = np.arange(items, dtype=np.int32)[:, None]
        self.parents = np.zeros(items, np.intp)  # Of each candidate, among the frequent itemsets.
        self.found: list[tuple[np.ndarray, np.ndarray]] = []  # By size: itemsets and their counts.
        self.counted = self.transactions = self.least = 0

    def advance(self, counts: np.ndarray) -> None:
        """Keep the candidates that `counts` makes frequent, and make the next ones."""
        size = self.candidates.shape[1]
        self.counted += len(counts)
        if size == 1:
            self.transactions = int(counts[0])
            self.least = self.params.least_count(self.transactions)
        kept = np.flatnonzero(counts >= self.least)
        if size == 1:
            # Kernels that are only compiled count no baskets. A few items then reach them all.
            kept = self.items = kept[1 : None if self.transactions else 5]
        frequent = self.candidates.take(kept, axis=0)
        if len(kept):
            self.found.append((frequent, counts[kept]))
        if len(kept) <= size or size == self.params.max_size:
            self.candidates = frequent[:0]
            return
        self.parents, self.lasts = self._pairs() if size == 1 else self._join(kept, size)
        self.candidates = np.empty((len(self.parents), size + 1), np.int32)
        self.candidates[:, :-1] = frequent.take(self.parents, axis=0)
        self.candidates[:, -1] = self.items[self.lasts]

    def results(self) -> dict[str, np.ndarray]:
        nothing = np.empty(0, np.int32)
        return {
            "transactions": np.array(self.transactions),
            "by_size": np.array([len(counts) for _, counts in self.found], np.int64),
            "itemsets": np.concatenate([nothing, *(sets.ravel() for sets, _ in self.found)]),
            "counts": np.concatenate([nothing, *(counts for _, counts in self.found)]),
        }

    def _pairs(self) -> tuple[np.ndarray, np.ndarray]:
        items = np.arange(len(self.items))
        later = items[::-1]
        admit(self.params, 2, int(later.sum()), self.counted)
        parents = items.repeat(later)
        return parents, np.arange(len(parents)) + (len(items) - later.cumsum()).repeat(later)

    def _join(self, kept: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        parents, lasts = self.parents[kept], self.lasts[kept]
        width, word = blocks(len(self.items), 64), lasts >> 6
        bit = _ONE << (lasts & 63).view(np.uint64)
        if size == 2:
            self.faces = np.stack([lasts, parents])
        else:  # A face is a child of its parent's face, and its number is the rank of its bit.
            at = self.faces.take(parents, axis=1) * width + word
            sizes = np.bitwise_count(self.masks)
            before = sizes.cumsum(dtype=np.intp) - sizes.ravel()
            ranks = before.take(at) + np.bitwise_count(self.masks.take(at) & (bit - _ONE))
            self.faces = np.concatenate([ranks, parents[None]])
        rows = len(self.found[-2][1])
        _require_memory(24 * rows * width, size + 1)
        self.masks = np.zeros((rows, width), np.uint64)
        np.add.at(self.masks.reshape(-1), parents * width + word, bit)
        places, count, step = [], 0, blocks(_BLOCK_WORDS, width)
        for first in range(0, len(kept), step):
            faces = self.faces[:, first : first + step]
            allowed = np.bitwise_and.reduce(self.masks.take(faces, axis=0)).reshape(-1)
            used = np.flatnonzero(allowed != 0)
            count += int(np.bitwise_count(words := allowed[used]).sum())
            admit(self.params, size + 1, count, self.counted)
            ones = np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little").view(bool))
            places.append(((used + first * width) << 6)[ones >> 6] + (ones & 63))
        place = np.concatenate(places)
        parents = place // (64 * width)
        return parents, place - parents * (64 * width)


def admit(params: "Params", level: int, count: int, counted: int) -> None:
    """Refuse a level of at least `count` candidates, after `counted` in the levels before it."""
    found = f"support={params.support} is too low: level {level} has at least {count:,} candidates"
    advice = f"raise --set support=, or stop before it with --set max_size={level - 1}"
    if count and counted + count > params.max_candidates:
        raise InputError(
            f"{found}, after {counted:,} in the levels before it, and max_candidates allows "
            f"{params.max_candidates:,} in all; {advice}"
        )
    if count * level > MAX_ELEMENTS:
        raise InputError(f"{found}, more than kernels can index with 32 bits; {advice}")
    _require_memory(count * (48 + 40 * level), level)


def _require_memory(need_bytes: int, level: int) -> None:
    if need_bytes > _NEGLIGIBLE_BYTES:
        require_host_memory(need_bytes, f"the support is too low: level {level}")
