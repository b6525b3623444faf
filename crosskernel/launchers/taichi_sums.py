"""Long sums in Taichi that stay accurate in float32. Importing this imports Taichi."""

from typing import Any

import taichi as ti

_TERMS = 16  # That one thread adds up. Rounding errors grow with this, and launches shrink.


@ti.kernel
def _fold(parts: ti.types.ndarray(), rows: ti.i32, kept: ti.i32):
    for at in ti.grouped(ti.ndrange(kept, *parts.shape[1:])):
        total, other = parts[at], at
        other[0] += kept
        while other[0] < rows:
            total += parts[other]
            parts[other] = 0
            other[0] += kept
        parts[at] = total


def taichi_add_rows(parts: Any) -> None:
    """Leave the sum of an array's rows in its first row, and zeros in the others.

    It adds in a tree, so its error grows with the logarithm of the rows. That of a loop or of
    atomic additions grows with the rows themselves.
    """
    rows = parts.shape[0]
    while rows > 1:
        kept = -(-rows // _TERMS)
        _fold(parts, rows, kept)
        rows = kept
