"""Exact nearest centres from a float32 matrix product, in three NumPy calls a block.

The product gives scores, ‖c‖² − 2x·c: the squared distance less ‖x‖². In place of `argmin`, a
point's k scores are laid out as a near-square grid, and reduced to the minimum of each row and of
each column. The least score lies where the least row and the least column cross, so only about 2√k
values a point are left to examine. If a second row or column is within rounding error of the least,
the centres at those crossings are measured exactly.
"""

import math
from types import SimpleNamespace

import numpy as np

from crosskernel.kit import blocks

_NEVER = 1e38  # The score of a cell of the grid that has no centre.
_TIGHT = 1e-3  # Clusters are tight if squared distances are below this fraction of ‖x‖².
_SETTLE_ELEMENTS = 1 << 18  # Bounds the temporaries where most points are in doubt.


def grid(k: int) -> tuple[int, int]:
    width = math.isqrt(k)
    return blocks(k, width), width


def rounding(d: int) -> float:
    """A score s of a point x is within this share of 8‖x‖² + 3s of its exact value.

    Its terms add up to at most 2‖x‖‖c‖ + ‖c‖², and ‖c‖ ≤ ‖x‖ + ‖x − c‖.
    """
    return (d + 8) * 2.0**-24


def lift(points: np.ndarray, origin: np.ndarray, tiles: np.ndarray, slack: np.ndarray) -> None:
    """Store (x − origin, 1) as the columns of `tiles`. `slack` gets the part of a score's rounding
    error that depends only on the point.
    """
    d, tile = points.shape[1], tiles.shape[2]
    whole, rest = divmod(len(points), tile)
    columns = points[: whole * tile].reshape(whole, tile, d).transpose(0, 2, 1)
    tiles[:whole, :d], tiles[:, d] = columns, 1
    if rest:
        tiles[whole, :d, :rest] = points[whole * tile :].T
        tiles[whole, :d, rest:], tiles[whole, d, rest:] = origin[:, None], 0
    if origin.any():
        tiles[:, :d] -= origin[:, None]
    np.einsum("tji,tji->ti", tiles[:, :d], tiles[:, :d], out=slack)
    slack *= 16 * rounding(d)
    slack += np.finfo(np.float32).tiny  # For products that underflow.


def weigh(centres: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Rows (−2c, ‖c‖²), whose products with (x, 1) rank the centres as ‖x − c‖² does."""
    (k, d), moved = centres.shape, centres - origin.astype(np.float64)
    weights = np.zeros((math.prod(grid(k)), d + 1), np.float32)
    weights[:k, :d], weights[:k, d], weights[k:, d] = -2 * moved, (moved**2).sum(axis=1), _NEVER
    return weights


def search(
    own: SimpleNamespace,
    tiles: np.ndarray,
    slack: np.ndarray,
    weights: np.ndarray,
    points: np.ndarray,
    centres: np.ndarray,
) -> tuple[np.ndarray, bool]:
    """The labels of a batch of tiles, in a thread's `own` scratch, and whether clusters are tight.

    They are if the points lie far nearer to their centres than to the origin.
    """
    (count, _, tile), (k, d) = tiles.shape, centres.shape
    height, width = grid(k)
    minima, near, limit = own.minima[:count], own.near[:count].view(bool), own.limit[:count]
    for first in range(0, count, len(own.scores)):
        block = slice(first, first + len(own.scores))
        part = tiles[block]
        scores = np.matmul(weights, part, out=own.scores[: len(part)])
        scores = scores.reshape(-1, height, width, tile)
        np.fmin.reduce(scores, axis=2, out=minima[block, :height])
        np.fmin.reduce(scores, axis=1, out=minima[block, height:])

    np.fmin.reduce(minima[:, height:], axis=1, out=limit)
    tight = -16 * rounding(d) * limit.sum() > (1 - _TIGHT) * slack.sum()
    limit *= 1 + 6 * rounding(d)
    limit += slack
    np.less_equal(minima, limit[:, None], out=near)

    # With one near row and one near column, their offsets add up to the label.
    kind, ones = own.labels.dtype, near.view(np.uint8)
    offsets = np.array([*range(0, height * width, width), *range(width)], kind)
    terms = np.multiply(ones, offsets[:, None], out=own.terms[:count])
    labels = np.add.reduce(terms, axis=1, dtype=kind, out=own.labels[:count]).ravel()[: len(points)]
    hits = np.add.reduce(ones, axis=1, dtype=np.min_scalar_type(height + width))
    doubts, step = np.flatnonzero(hits.ravel()[: len(points)] > 2), blocks(_SETTLE_ELEMENTS, k)
    for first in range(0, len(doubts), step):
        rows = doubts[first : first + step]
        marks = near[rows // tile, :, rows % tile]
        candidates = (marks[:, :height, None] & marks[:, None, height:]).reshape(len(rows), -1)
        labels[rows] = _settle(points[rows], centres, candidates[:, :k])
    return labels, bool(tight)


def _settle(points: np.ndarray, centres: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """The nearest of each point's candidates, in float64. The lowest index wins a tie."""
    k, d = centres.shape
    distances = np.full(candidates.shape, np.inf)
    pairs, step = np.flatnonzero(candidates), blocks(_SETTLE_ELEMENTS, d)
    for first in range(0, len(pairs), step):
        point, centre = np.divmod(pairs[first : first + step], k)
        gaps = np.subtract(points[point], centres[centre], dtype=np.float64)
        distances[point, centre] = np.einsum("ij,ij->i", gaps, gaps)
    return distances.argmin(axis=1)
