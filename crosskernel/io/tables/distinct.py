"""Choosing rows to start from."""

import numpy as np

_BLOCK_ROWS = 1 << 16


def first_distinct(rows: np.ndarray, count: int) -> np.ndarray:
    """The positions of the first `count` rows that repeat no earlier one, or of all there are."""
    found, start, step = np.empty(0, np.intp), 0, count
    while len(found) < count and start < len(rows):
        places = np.append(found, np.arange(start, min(start + step, len(rows))))
        block = rows[places] + 0  # Adding turns −0.0 into 0.0, so that equal rows have equal bytes.
        keys = block.view(f"V{block[0].nbytes}").ravel()
        found = places[np.sort(np.unique(keys, return_index=True)[1])]
        start, step = start + step, min(2 * step, max(count, _BLOCK_ROWS))
    return found[:count]
