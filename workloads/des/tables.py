"""Look-up tables, which stand for the standard's steps on single bits.

A block's state is a number with the left half above the right, and the first bit highest.
"""

import numpy as np

from .schedule import PLACES, round_keys
from .workload import Params, standard


def _by_byte(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """8×256: where a byte's bits go, if the bit at each source moves to its target."""
    moved = np.zeros(64, np.int64)
    moved[sources] = 1 << targets
    bits = np.arange(256) >> np.arange(8)[:, None] & 1
    return moved.reshape(8, 8) @ bits


def _boxes() -> np.ndarray:
    """8×64: each box's output for six bits, already permuted."""
    six = np.arange(64)
    entries = standard.BOXES[:, six >> 4 & 2 | six & 1, six >> 1 & 15]
    weights = (1 << 31 - np.argsort(standard.PERMUTATION)).reshape(8, 1, 4)
    bits = entries[..., None] >> np.arange(3, -1, -1) & 1
    return (bits * weights).sum(2).astype(np.int32, "C")


_STATE = np.arange(63, -1, -1)
INITIAL = _by_byte(PLACES[standard.INITIAL], _STATE)
FINAL = _by_byte(_STATE[standard.FINAL], PLACES)
BOXES = _boxes()


def box_keys(params: Params) -> np.ndarray:
    """16×8: the six bits of key that each box gets in each round."""
    return round_keys(params).reshape(16, 8, 6) @ np.array([32, 16, 8, 4, 2, 1], np.int32)
