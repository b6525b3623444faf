"""A mixture as one table, a row for each component: its weight, its mean, its covariance.

The sums of the M step have the same layout: a count, then first and second moments. A covariance
is d×d values, or d where it is diagonal.
"""

from contextlib import suppress
from typing import Any

import numpy as np

# Added to every count, so that a component with no share of any point keeps its mean.
LEAST_COUNT = 1e-15
# Float32 moments are uncertain by a few units in their last place, which could undo a smaller
# `reg` and leave no covariance. So at least this share of a second moment goes on the diagonal.
LEAST_REG = 2.0**-20
# Sums of repeated points err alike, and can still leave a flat covariance a little indefinite. So
# a variance or a pivot counts by its size, and a pivot is at least this share of its variance.
LEAST_PIVOT = 2.0**-24


def split(table: Any, d: int, full: bool) -> tuple[Any, Any, Any]:
    """Views of a table's three parts."""
    last = table[:, 1 + d :]
    return table[:, 0], table[:, 1 : 1 + d], last.reshape(len(table), d, d) if full else last


def join(weights: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    return np.column_stack([weights, means, covariances.reshape(len(means), -1)])


def diagonals(covariances: np.ndarray) -> np.ndarray:
    """A view that can be written to."""
    return np.einsum("cii->ci", covariances) if covariances.ndim == 3 else covariances


def outer(left: Any, right: Any, full: bool) -> Any:
    """Each row's outer product, or only its diagonal."""
    return left[:, :, None] * right[:, None, :] if full else left * right


def whiten(covariances: np.ndarray, least_pivot: float = LEAST_PIVOT) -> np.ndarray:
    """The inverses of full covariances' Cholesky factors."""
    least = least_pivot * diagonals(covariances)
    with suppress(np.linalg.LinAlgError):
        roots = np.linalg.cholesky(covariances)
        if (diagonals(roots) ** 2 >= least).all():
            return np.tril(np.linalg.inv(roots))
    # Elimination on [covariance | identity], in one matrix.
    work, pivots = covariances.copy(), np.empty_like(least)
    for j in range(work.shape[1]):
        pivots[:, j] = np.maximum(np.abs(work[:, j, j]), least[:, j])
        factors = work[:, j, j + 1 :] / pivots[:, j, None]
        work[:, j + 1 :] -= outer(factors, work[:, j], full=True)
        work[:, j + 1 :, j] = -factors
    return (np.tril(work, -1) + np.eye(work.shape[1])) / np.sqrt(pivots[:, :, None])
