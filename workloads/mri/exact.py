"""Sums of complex exponentials in float64, on all cores."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from threadpoolctl import threadpool_limits

from crosskernel.kit import parallel_for, usable_cores

_SAMPLES, _PLANES, _PAIRS = 4096, 128, 1 << 17  # At a time.


def waves(k: np.ndarray, x: np.ndarray) -> np.ndarray:
    """e^{2πi k x}, with a row for each k."""
    return np.exp(2j * np.pi * np.outer(k.astype(np.float64), x))


def sum_on_grid(k: np.ndarray, weights: np.ndarray, axes: Sequence[np.ndarray]) -> np.ndarray:
    """The exponential separates by axis, so samples with the same kz make one matrix product."""
    z, y, x = axes if len(axes) == 3 else (np.zeros(1), *axes)
    order = np.argsort(k[:, 2], kind="stable")
    cuts = np.union1d(np.flatnonzero(np.diff(k[order, 2])) + 1, np.arange(0, len(k), _SAMPLES))
    groups = [order[start:stop] for start, stop in pairwise([*cuts, len(k)])]
    total = np.zeros((len(z), len(y) * len(x)), complex)

    def flatten(_: int, start: int, stop: int) -> list[np.ndarray]:
        return [
            ((weights[rows, None] * waves(k[rows, 1], y)).T @ waves(k[rows, 0], x)).ravel()
            for rows in batch[start:stop]
        ]

    for first in range(0, len(groups), _PLANES):
        batch = groups[first : first + _PLANES]
        with threadpool_limits(1):
            planes = np.concatenate(parallel_for(len(batch), flatten, usable_cores()))
        total += waves(k[[rows[0] for rows in batch], 2], z).T @ planes
    return total.ravel()


def sum_at(k: np.ndarray, weights: np.ndarray, voxels: np.ndarray) -> np.ndarray:
    """Term by term."""
    total, radians = np.empty(len(voxels), complex), 2 * np.pi * k.T.astype(np.float64)
    step = max(1, _PAIRS // len(k))

    def share(_: int, start: int, stop: int) -> None:
        for first in range(start, stop, step):
            rows = slice(first, min(first + step, stop))
            total[rows] = np.exp(1j * (voxels[rows] @ radians)) @ weights

    with threadpool_limits(1):
        parallel_for(len(voxels), share, usable_cores())
    return total
