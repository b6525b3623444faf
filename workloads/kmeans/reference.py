"""k-means in float64. It works in blocks on all cores, so no n×k matrix is held."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.sparse import csc_array
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from crosskernel.kit import Arrays, Problem, extremes_of, for_all_cores, parallel_for, usable_cores

from .inputs import Params

# Expanded distances this close, as a share of their terms, may be out of order even in float64.
NEAR_TIE = 2.0**-36
TRAIL = 32  # The last passes whose centres are kept, for the check to spot skipped ones.
SAMPLE_ROWS = 4096

_BLOCK_ELEMENTS = _SCORE_ELEMENTS = for_all_cores(1 << 18)


def oracle(problem: Problem[Params]) -> Arrays:
    """The outputs; and for the check, each column's middle and spread, which outliers leave alone.

    The spread is half the range of the central 98% of values, or of all values if those are equal.
    The middle is the mean, kept within that range.
    """
    points = problem.inputs["points"]
    sample = points[:: max(1, len(points) // SAMPLE_ROWS)]
    bounds = np.quantile(sample, [0.01, 0.99], axis=0, method="nearest").astype(np.float64)
    if (flat := bounds[0] == bounds[1]).any():
        bounds[:, flat] = np.sort(extremes_of(points)[:, flat], axis=0)[[0, -1]]
    run = lloyd_in_float64(problem)
    middle = np.clip(run["sizes"] @ run["centres"].astype(np.float64) / len(points), *bounds)
    return {**run, "middle": middle, "spread": (bounds[1] - bounds[0]) / 2}


def lloyd_in_float64(
    problem: Problem[Params], nudge: np.ndarray | None = None, seed: int = 0
) -> Arrays:
    """Arithmetic is float64, but centres are stored in float32, as an implementation's must be.

    Otherwise the two would settle ties differently, and go on to different answers. With `nudge`,
    each pass searches centres that are moved by seeded random multiples of it. Every pass has the
    same ones, since rounding settles a lasting tie the same way each time.
    """
    points, centres = problem.inputs["points"], problem.inputs["start"]
    labels, passes = np.full(len(points), -1, np.int32), 0
    trail, noise = deque([centres], TRAIL), np.random.default_rng(seed).normal(size=centres.shape)

    def assign(rows: slice, block: np.ndarray) -> tuple[Any, ...]:
        nearest, k = search(block), len(centres)
        changes = np.count_nonzero(labels[rows] != nearest)
        labels[rows] = nearest
        return sums_by_label(block, nearest, k), np.bincount(nearest, minlength=k), changes

    def spread(rows: slice, block: np.ndarray) -> tuple[Any, ...]:
        return (squares(block - centres[labels[rows]]).sum(),)

    while passes < problem.params.iterations:
        moved = centres
        if nudge is not None:  # Equal centres stay equal, as they do under rounding.
            _, first, kinds = np.unique(centres, axis=0, return_index=True, return_inverse=True)
            moved = (centres + nudge * noise)[first[kinds.ravel()]]
        passes, search = passes + 1, searcher(moved)
        sums, sizes, changes = add_up(points, assign)
        chosen_by, counts = centres, sizes[:, None]
        centres = np.divide(sums, counts, out=centres.copy(), where=counts > 0)
        trail.append(centres)
        if not changes and problem.params.converge:
            break
    return {
        "labels": labels,
        "centres": centres,
        "chosen_by": chosen_by,
        "sizes": sizes,
        "inertia": np.array(add_up(points, spread)),
        "passes": np.array(passes),
        "trail": np.array(trail),
    }


def add_up(
    points: np.ndarray, body: Callable[[slice, np.ndarray], tuple[Any, ...]]
) -> tuple[Any, ...]:
    """Add up `body(rows, points[rows])` over blocks of rows, in float64 and on all cores."""
    step = max(1, _BLOCK_ELEMENTS // max(16, points.shape[1]))

    def add(parts: Iterator[tuple[Any, ...]]) -> tuple[Any, ...]:
        total = next(parts)
        for part in parts:
            total = tuple(a + b for a, b in zip(total, part, strict=True))
        return total

    def share(_: int, start: int, stop: int) -> tuple[Any, ...]:
        blocks = (slice(first, min(first + step, stop)) for first in range(start, stop, step))
        return add(body(rows, points[rows].astype(np.float64)) for rows in blocks)

    threads = min(usable_cores(), 1 + len(points) // 2048)
    with threadpool_limits(1):
        return add(iter(parallel_for(len(points), share, threads)))


def searcher(centres: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function from points to the indices of their nearest centres."""
    # BLAS may round equal columns differently, so each centre is scored at its first index only.
    first = np.sort(np.unique(centres, axis=0, return_index=True)[1])
    distinct, step = centres[first].astype(np.float64), max(1, _SCORE_ELEMENTS // len(first))
    origin = np.sort(distinct, axis=0)[len(first) // 2]
    doubled, lengths = np.ascontiguousarray(-2 * (distinct - origin).T), squares(distinct - origin)

    def search(block: np.ndarray) -> np.ndarray:
        scores, nearest = np.empty((step, len(first))), np.empty(len(block), np.intp)
        for start in range(0, len(block), step):
            part = block[start : start + step] - origin
            score = np.matmul(part, doubled, out=scores[: len(part)])
            score += lengths
            best = score.argmin(axis=1, out=nearest[start : start + step])
            at = np.arange(len(part)), best
            lowest, score[at] = score[at], np.inf
            second = score[at[0], score.argmin(axis=1)]  # On short rows, min is far slower.
            close = second - lowest <= NEAR_TIE * (squares(part) + np.abs(lowest))
            if (rows := start + np.flatnonzero(close)).size:
                nearest[rows] = cdist(block[rows], distinct, "sqeuclidean").argmin(axis=1)
        return first[nearest]

    return search


def sums_by_label(block: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    count = len(labels)
    return csc_array((np.ones(count), labels, np.arange(count + 1)), (k, count)) @ block


def squares(vectors: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", vectors, vectors)
