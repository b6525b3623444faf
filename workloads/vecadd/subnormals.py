"""Exact sums of the smallest numbers, on backends that flush them to zero.

CuPy and Taichi compile kernels that treat subnormal numbers (in float32, those below 2^-126) as
zero, and neither has a switch for it. Scaling by a power of two changes no digit of a sum, so a
pair that small is lifted out of that range before the addition, and its sum is lowered again after.
"""

import numpy as np
from numpy.typing import ArrayLike

from crosskernel.kit import dtypes

from .operands import find_pairs


def lift(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Both arrays, with the pairs that flushing could harm scaled up, and those pairs' indices."""
    if not dtypes.is_float(a.dtype):
        return a, b, np.empty(0, int)
    least_normal, scale = _limits(a.dtype)
    # From here up, a subnormal addend is rounded away, and no cancellation leaves a subnormal.
    safe = 4 * scale * least_normal

    def at_risk(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        larger = np.maximum(np.abs(x), np.abs(y))
        return (larger > 0) & (larger < safe)

    if (lifted := find_pairs(a, b, at_risk)).size:
        a, b = a.copy(), b.copy()
        for operand in (a, b):
            operand[lifted] = operand[lifted].astype(np.float64) * scale
    return a, b, lifted


def lower(c: np.ndarray, lifted: ArrayLike) -> np.ndarray:
    """The sums, with the lifted ones scaled back."""
    if not (indices := np.asarray(lifted, int)).size:
        return c
    (least_normal, scale), sums, c = _limits(c.dtype), c[indices].astype(np.float64), c.copy()
    c[indices] = sums / scale
    # Subnormals are written as bits, since a process that has started Taichi flushes them too.
    small, bits = np.abs(sums) < least_normal * scale, c.view(f"u{c.itemsize}")
    bits[indices[small]] |= (np.abs(sums[small]) / least_normal).astype(bits.dtype)
    return c


def _limits(dtype: np.dtype) -> tuple[float, float]:
    """The type's least normal number, and that over its least subnormal one."""
    info = dtypes.finfo(dtype)
    return 2.0**info.minexp, 2.0**info.nmant
