"""The range of each column, for workloads whose arithmetic needs a moderate scale."""

import numpy as np

_LONG_ROW, _BLOCK_ELEMENTS = 1024, 1 << 20


def extremes_of(table: np.ndarray) -> np.ndarray:
    """Rows that hold each column's least and greatest value, in one pass over the table."""
    d = table.shape[1]
    fold = max(1, _LONG_ROW // d)  # NumPy reduces long rows far faster than narrow ones.
    whole, step = len(table) // fold * fold, fold * max(1, _BLOCK_ELEMENTS // (fold * d))
    found = table[whole:]
    for first in range(0, whole, step):
        block = table[first : min(first + step, whole)].reshape(-1, fold * d)
        found = np.vstack([found, *(f(block, axis=0).reshape(fold, d) for f in (np.min, np.max))])
        found = np.stack([found.min(axis=0), found.max(axis=0)])
    return found
