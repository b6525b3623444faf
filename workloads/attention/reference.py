"""The answer in float64, and the scale at which each of its elements is judged."""

import math

import numpy as np
from threadpoolctl import threadpool_limits

from crosskernel.kit import blocks, dtypes, parallel_for, tolerance_for, usable_cores

_ROWS = 128  # Queries at a time.
_FLOAT32_ROUNDING = 2.0**-24
_SCORE_ROUNDINGS = 16  # What a float32 sum of up to 128 products may lose, in any order.


def attend(
    q: np.ndarray, k: np.ndarray, v: np.ndarray, causal: bool, dtype: str
) -> tuple[np.ndarray, np.ndarray]:
    """Every element of the output, and its scale for a kernel that works in `dtype`."""
    out, scale = np.empty(q.shape), np.empty(q.shape)

    def some_heads(_: int, start: int, stop: int) -> None:
        for index in range(start, stop):
            h, part = divmod(index, parts)
            head = _Head(k[h], v[h], dtype)
            for first in range(part * _ROWS, q.shape[1], parts * _ROWS):
                rows = slice(first, first + _ROWS)
                out[h, rows], scale[h, rows] = head.attend(q[h, rows], first if causal else None)

    # With fewer heads than cores, several threads take turns at the rows of each.
    parts = min(blocks(usable_cores(), len(q)), blocks(q.shape[1], _ROWS))
    with threadpool_limits(1):
        parallel_for(len(q) * parts, some_heads, usable_cores())
    return out, scale


class _Head:
    """An output is an average of values, so over many keys it is far smaller than its terms.

    A tolerance relative to the terms would pass nearly anything. But each weight is rounded
    independently, so the errors add in quadrature, as the terms do, and the scale follows that.
    """

    def __init__(self, k: np.ndarray, v: np.ndarray, dtype: str) -> None:
        self.k, self.v = k.astype(np.float64), v.astype(np.float64)
        self.tolerance, self.least = tolerance_for(dtype), dtypes.finfo(dtype).smallest_subnormal
        self.longest_key = np.maximum.accumulate(np.linalg.norm(self.k, axis=1))
        # |v[j, c]| is at most row_size[j] × column_size[c], which saves a third matrix product.
        self.column_size = np.abs(self.v).max(axis=0)
        self.row_size = (np.abs(self.v) / np.where(self.column_size, self.column_size, 1)).max(1)
        # Equal keys, such as padding, have equal weights, whose errors add up in full.
        whole_rows = self.k.view(f"V{self.k.strides[0]}").ravel()
        _, kinds, counts = np.unique(whole_rows, return_inverse=True, return_counts=True)
        self.row_variance = counts[kinds] * self.row_size**2

    def attend(self, q: np.ndarray, first: int | None) -> tuple[np.ndarray, np.ndarray]:
        """`first` is the position of the first of these queries, if they are causal."""
        q = q.astype(np.float64) / math.sqrt(q.shape[1])
        keys = len(self.k) if first is None else first + len(q)
        weights = q @ self.k[:keys].T
        if first is not None:
            weights[:, first:][np.triu_indices(len(q), 1)] = -np.inf
        weights -= weights.max(axis=1, keepdims=True)
        np.exp(weights, out=weights)
        total = weights.sum(axis=1)
        out = weights @ self.v[:keys] / total[:, None]

        # These have a value for each query, in units of `column_size`.
        terms = weights @ self.row_size[:keys] / total
        spread = np.sqrt(np.square(weights, out=weights) @ self.row_variance[:keys]) / total
        # A score's error is a relative error in its weight, which cancels if one key has it all.
        score_size = np.linalg.norm(q, axis=1) * self.longest_key[keys - 1]
        response = np.minimum(2 * spread, 4 * (1 - 1 / total))
        roundings = _SCORE_ROUNDINGS * score_size * response + math.sqrt(keys) * terms
        # A weight that is tiny beside the largest underflows in float16.
        underflow = float(self.least) / 2 * self.row_size[:keys].sum() / total
        rest = spread / 2 + (_FLOAT32_ROUNDING * roundings + underflow) / self.tolerance
        floor = float(self.least) / self.tolerance
        return out, np.abs(out) + np.outer(rest, self.column_size) + floor
