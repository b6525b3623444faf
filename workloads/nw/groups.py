"""Gathering pairs of like size, so that NumPy can sweep them side by side."""

from collections.abc import Callable

import numpy as np

from crosskernel.kit import parallel_for

# The fewest columns that are worth a thread. Shorter calls mostly queue for the interpreter lock.
THREAD_COLUMNS = 1 << 16


def for_each_group(
    pairs: np.ndarray, width: int, body: Callable[[np.ndarray], object], threads: int
) -> None:
    """Call `body` on groups of pairs with about `width` columns in all, the largest pairs first.

    Within a group, lengths differ by less than a factor of two, which bounds the padding.
    """
    _, rows, _, cols, _ = pairs.T
    octaves = 64 * np.frexp(rows)[1] + np.frexp(cols)[1]
    order = np.lexsort((-cols, -octaves))
    groups = []
    for alike in np.split(order, np.flatnonzero(np.diff(octaves[order])) + 1):
        groups += np.array_split(alike, min(len(alike), 1 + (cols[alike].sum() - 1) // width) or 1)
    waiting = iter(groups)
    parallel_for(len(groups), lambda *_: [body(group) for group in waiting], threads)


def padded(
    residues: np.ndarray, starts: np.ndarray, lengths: np.ndarray, size: int, fill: int
) -> np.ndarray:
    """A row for each sequence, filled up to `size`."""
    along = np.arange(size)
    inside = along < lengths[:, None]
    return np.where(inside, residues.take(starts[:, None] + along, mode="clip"), fill)
