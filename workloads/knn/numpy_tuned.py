"""Threads skim each group of references down to its least distance, by a float32 matrix product if
there are many queries; then they settle the few groups that matter by direct differences."""

import dataclasses
from functools import partial

import numpy as np

from crosskernel.kit import Buffer, Job, blocks, parallel_for

from .groups import Plan, plan_for
from .walk import numbered_chunks
from .workload import Params

TUNABLE = {
    # The most groups. More take more memory for minima; fewer are longer to measure again.
    "groups": (8192, 4096, 16384),
    # Elements that one NumPy call works on, multiplied by the number of threads up to CROWD. Small
    # tiles stay in cache, but between short calls threads queue for the interpreter lock.
    "tile": (524288, 131072, 2097152),
}
CROWD = 3
LONG_ROW = 64  # From this many queries, NumPy reduces faster with a query to each column.
FEW_QUERIES = 2  # Copying the references for a product costs about as much as measuring these.
QUERIES = 256  # In a tile of the product, so that BLAS repays packing the references.


def _plan(job: Job[Params]) -> Plan:
    return dataclasses.replace(plan_for(job), product=job.shapes["queries"][0] > FEW_QUERIES)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    plan, d = _plan(job), job.shapes["queries"][1]
    tile = max(job.tuning["tile"] * min(job.hardware.processors, CROWD), (d + 1) << plan.shift)
    tiles = Buffer((job.hardware.processors, tile))
    return {"minima": Buffer((plan.batch, plan.groups)), "copies": tiles, "scores": tiles}


def _shaped(tile: np.ndarray, *shape: int) -> np.ndarray:
    return tile[: np.prod(shape)].reshape(shape)


def _least_products(
    weights: np.ndarray, augmented: np.ndarray, size: int, scores: np.ndarray
) -> np.ndarray:
    """The least of weights @ augmented, for each query in each group of `size` references.

    `reduceat` gets a flat array, since along one axis of two it would hold the interpreter lock.
    """
    m, n = len(weights), augmented.shape[1]
    if m >= LONG_ROW and n % size == 0:
        tile = np.matmul(augmented.T, weights.T, out=_shaped(scores, n, m))
        return np.fmin.reduce(tile.reshape(-1, size, m), axis=1).T
    tile = np.matmul(weights, augmented, out=_shaped(scores, m, n))
    starts = np.add.outer(n * np.arange(m), np.arange(0, n, size))
    return np.fmin.reduceat(tile.ravel(), starts.ravel()).reshape(m, -1)


def skim(
    job: Job[Params],
    references: np.ndarray,
    queries: np.ndarray,
    origin: np.ndarray,
    thread: int,
    start: int,
    stop: int,
) -> None:
    """One thread's share of the skim: the minima of groups `start` to `stop`.

    For a product, a query becomes the weights (−2q, 1) and a reference is augmented to (r, ‖r‖²),
    so that one BLAS call gives ‖r‖² − 2q·r. `settle` adds the missing ‖q‖².
    """
    plan, (m, d), minima = _plan(job), queries.shape, job.arrays.minima[: len(queries)]
    copies, scores = job.arrays.copies[thread], job.arrays.scores[thread]
    size = 1 << plan.shift
    step = max(1, len(scores) // max(d + 1, min(m, QUERIES)) // size)
    height = len(scores) // (step * size)
    if plan.product:
        weights = np.column_stack([-2 * (queries - origin), np.ones(m, np.float32)])
    else:  # NumPy is slow along short rows, so a whole group is subtracted as one row.
        repeated, ones = np.tile(queries, size), np.ones(d, np.float32)
    for group in range(start, stop, step):
        own = slice(group, min(group + step, stop))
        block = references[own.start * size : own.stop * size]
        n, starts = len(block), np.arange(0, len(block), size)
        if plan.product:
            augmented = _shaped(copies, d + 1, n)
            np.subtract(block.T, origin[:, None], out=augmented[:d])
            np.einsum("ji,ji->i", augmented[:d], augmented[:d], out=augmented[d])
            for top in range(0, m, height):
                rows = slice(top, top + height)
                minima[rows, own] = _least_products(weights[rows], augmented, size, scores)
            continue
        width = size * d if n % size == 0 else d
        for q in range(m):
            gaps = _shaped(copies, n * d // width, width)
            np.subtract(block.reshape(gaps.shape), repeated[q, :width], out=gaps)
            squares = np.matmul(np.square(gaps, out=gaps).reshape(n, d), ones, out=scores[:n])
            np.fmin.reduceat(squares, starts, out=minima[q, own])


def settle(
    job: Job[Params],
    references: np.ndarray,
    first: int,
    top: int,
    origin: np.ndarray,
    thread: int,
    start: int,
    stop: int,
) -> None:
    """One thread's share of the lists: queries `start` to `stop` of the batch at `top`.

    The k groups with the least minima hold k different references, so the k-th least minimum is a
    cutoff for the k-th neighbour. Only groups within it are measured again.
    """
    a, plan, (n, d), k = job.arrays, _plan(job), references.shape, job.params.k
    copies, size, groups = a.copies[thread], 1 << plan.shift, blocks(n, 1 << plan.shift)
    step, at_once = blocks(len(copies), groups), len(copies) // (size * d)
    epsilon, underflow = (d + 8) * 2.0**-22, d**0.5 * 2.0**-61

    def widen(x: np.ndarray, squared_norms: np.ndarray) -> np.ndarray:
        rounding = 2.0**-22 * np.sqrt(squared_norms) + underflow
        return (np.sqrt(x * x + 3 * epsilon * squared_norms) + rounding) * (
            1 + 2.0**-22 + 2 * epsilon
        )

    for low in range(start, stop, step):
        minima = a.minima[low : min(low + step, stop), :groups]
        own = slice(top + low, top + low + len(minima))
        queries, distances, indices = a.queries[own], a.distances[own], a.indices[own]
        squared_norms = np.square(queries - origin, dtype=np.float64).sum(axis=1) * plan.product
        cutoffs = distances[:, -1].copy()
        if groups >= k:
            skimmed = np.partition(minima, k - 1, axis=1)[:, k - 1] + squared_norms
            np.minimum(cutoffs, widen(np.sqrt(np.maximum(skimmed, 0)), squared_norms), out=cutoffs)
        limits = (widen(cutoffs.astype(np.float64), squared_norms) ** 2 - squared_norms).astype(
            np.float32
        )
        pairs = np.flatnonzero(minima <= limits[:, None])
        for at in range(0, len(pairs), at_once):
            q, group = np.divmod(pairs[at : at + at_once], groups)
            rows = group[:, None] * size + np.arange(size)
            gaps = references.take(rows, 0, _shaped(copies, len(q), size, d), "clip")
            gaps -= queries[q, None]
            measured = np.sqrt(np.einsum("grj,grj->gr", gaps, gaps))
            near = np.nonzero(
                (measured <= np.minimum(cutoffs, distances[:, -1])[q, None]) & (rows < n)
            )
            _merge(distances, indices, q[near[0]], measured[near], first + rows[near])


def _merge(
    distances: np.ndarray, indices: np.ndarray, q: np.ndarray, found: np.ndarray, rows: np.ndarray
) -> None:
    """Add reference `rows[i]`, at distance `found[i]`, to list `q[i]`. They come in index order."""
    lists, k = np.unique(q), distances.shape[1]
    owners = np.append(np.repeat(lists, k), q)
    found, rows = np.append(distances[lists], found), np.append(indices[lists], rows)
    order = np.lexsort((found, owners))
    kept = order[np.searchsorted(owners[order], lists)[:, None] + np.arange(k)]
    distances[lists], indices[lists] = found[kept], rows[kept]


def run(job: Job[Params]) -> None:
    a, plan, threads = job.arrays, _plan(job), job.hardware.processors
    # Among the queries, where no single outlier can move it.
    origin = np.sort(a.queries[[0, len(a.queries) // 2, -1]], axis=0)[1]
    a.distances[:], a.indices[:] = np.inf, -1
    for first, references in numbered_chunks(job):
        groups = blocks(len(references), 1 << plan.shift)
        for top, count in plan.batches():
            with job.stage("skim"):
                queries = a.queries[top : top + count]
                parallel_for(groups, partial(skim, job, references, queries, origin), threads)
            with job.stage("settle"):
                parallel_for(count, partial(settle, job, references, first, top, origin), threads)
