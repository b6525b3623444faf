"""Exact sums of the smallest numbers, on backends that flush them to zero.

CuPy and Taichi compile kernels that treat a float32 below 2^-126 as zero, and neither has a switch
for it. Scaling by a power of two changes no digit of a sum, so a pair that small is lifted out of
that range before the addition, and its sum is lowered again after it.
"""

import numpy as np
from numpy.typing import ArrayLike

from .operands import find_pairs

LEAST_NORMAL, LEAST_SUBNORMAL = 2.0**-126, 2.0**-149
SCALE = LEAST_NORMAL / LEAST_SUBNORMAL
# From here up, a subnormal addend is rounded away, and no cancellation leaves a subnormal.
SAFE = 2.0**-101


def lift(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Both arrays, with the pairs that flushing could harm scaled up, and those pairs' indices."""

    def at_risk(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        larger = np.maximum(np.abs(x), np.abs(y))
        return (larger > 0) & (larger < SAFE)

    if (lifted := find_pairs(a, b, at_risk)).size:
        a, b = a.copy(), b.copy()
        a[lifted] *= SCALE
        b[lifted] *= SCALE
    return a, b, lifted


def lower(c: np.ndarray, lifted: ArrayLike) -> np.ndarray:
    """A copy of the sums, with the lifted ones scaled back."""
    c, indices = c.copy(), np.asarray(lifted, int)
    sums = c[indices].astype(np.float64) / SCALE
    c[indices] = sums
    # Subnormals are written as bits, since a process that has started Taichi flushes them too.
    small = np.abs(sums) < LEAST_NORMAL
    digits = (np.abs(sums[small]) / LEAST_SUBNORMAL).astype(np.uint32)
    c.view(np.uint32)[indices[small]] |= digits
    return c
