"""Passes over a large array, in blocks that stay in cache and are spread over the cores."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ...system.threads import for_all_cores, parallel_for, usable_cores

T = TypeVar("T")
BLOCK = 1 << 16  # Elements: few enough that a block's float64 temporaries stay in cache.


def over_blocks(size: int, body: Callable[[slice], T]) -> list[T]:
    """What `body` gives for each slice of a flat array, in order. NumPy's warnings are off."""
    step = for_all_cores(BLOCK)
    firsts = range(0, size, step)

    def share(_: int, start: int, stop: int) -> list[T]:
        with np.errstate(all="ignore"):
            return [body(slice(first, first + step)) for first in firsts[start:stop]]

    return [one for found in parallel_for(len(firsts), share, usable_cores()) for one in found]


def copy_as(array: np.ndarray, dtype: np.dtype | type | str) -> np.ndarray:
    """`array.astype(dtype)`. Converting a half type and touching new memory are both slow."""
    if array.size <= BLOCK or not array.flags.c_contiguous:
        return array.astype(dtype)
    copy = np.empty(array.shape, dtype)
    source, target = array.reshape(-1), copy.reshape(-1)
    over_blocks(array.size, lambda block: np.copyto(target[block], source[block], "unsafe"))
    return copy


def has_nan(array: np.ndarray) -> bool:
    flat = array.ravel("K")
    return any(over_blocks(flat.size, lambda block: np.isnan(flat[block]).any()))
