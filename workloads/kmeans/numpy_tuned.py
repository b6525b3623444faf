"""Tuned NumPy k-means: scores by BLAS, on several threads.

A thread owns a run of points, with its own scratch and partial sums. NumPy releases the interpreter
lock inside a call, but threads queue for it between calls, so calls must be long. The points are
therefore grouped at three sizes:

    tile    the points of one BLAS call, stored column by column
    block   the tiles whose scores fit in cache: scored and reduced by one call each
    batch   the blocks that the cheaper steps take in one call
"""

import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from crosskernel.kit import Buffer, Job, blocks, parallel_for

from .lloyd import lloyd
from .parts.search_numpy import grid, lift, search, weigh
from .workload import Params

TUNABLE = {
    "block_kib": (8192, 1024, 2048, 4096, 16384),  # Larger: fewer calls, more cache misses.
    "batch_kib": (32768, 2048, 8192),  # Larger: fewer calls, more memory.
    "queue_us": (600, 1, 150, 2400),  # What one more thread adds to a pass, waiting for the lock.
}
TILE = 2048  # Points in one BLAS call and one inner loop. Longer ones are no faster.
PIECE_ELEMENTS = 1 << 19  # Sorted points are transposed this many values at a time, in cache.
FEW_CENTRES = 16  # Up to here, a one-hot product adds points up faster than sorting them does.
OWN = ("scores", "minima", "near", "terms", "limit", "labels", "gathered", "wide", "one_hot")


def useful_threads(job: Job[Params]) -> int:
    """On t threads a pass takes work / t + queue × t, so a short one is fastest on only a few."""
    n, (k, d) = job.most_rows("points"), job.shapes["start"]
    work_us = n * (0.6 * k + d + k * d / 60) / 1000  # Comparing, reading and multiplying.
    return min(job.hardware.processors, math.ceil(math.sqrt(work_us / job.tuning["queue_us"])))


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    n, (k, d) = job.most_rows("points"), job.shapes["start"]
    (height, width), kind = grid(k), np.min_scalar_type(k).name
    block_points = blocks(256 * job.tuning["block_kib"], height * width)
    batch_points = blocks(256 * job.tuning["batch_kib"], height + width + d)
    # An odd multiple of 16: rows a power of two apart would evict each other from the cache.
    tile = 16 * (min(TILE, n, block_points, batch_points) // 16 | 1)
    tiles = blocks(n, tile)
    threads = min(useful_threads(job), tiles)
    share = blocks(tiles, threads)
    batch = blocks(share, blocks(share * tile, max(tile, batch_points)))
    block = min(batch, max(1, block_points // tile))
    few, piece = k <= FEW_CENTRES, min(batch * tile, blocks(PIECE_ELEMENTS, d))
    return {
        "changed": Buffer((1,), "int32"),
        "tiles": Buffer((tiles, d + 1, tile)),
        "slack": Buffer((tiles, tile)),
        "sums": Buffer((threads, k, d + 1), "float64"),  # The last column counts.
        "own_scores": Buffer((threads, block, height * width, tile)),
        "own_minima": Buffer((threads, batch, height + width, tile)),
        "own_near": Buffer((threads, batch, height + width, tile), "uint8"),
        "own_terms": Buffer((threads, batch, height + width, tile), kind),
        "own_limit": Buffer((threads, batch, tile)),
        "own_labels": Buffer((threads, batch, tile), kind),
        "own_gathered": Buffer((threads, batch * tile, d)),
        "own_wide": Buffer((threads, d * piece), "float64"),
        "own_one_hot": Buffer((threads, batch if few else 0, k, tile)),
    }


def run(job: Job[Params]) -> dict[str, int]:
    a = job.arrays
    (k, d), tile = a.start.shape, a.tiles.shape[2]
    threads, batch = a.own_limit.shape[:2]
    owns = [
        SimpleNamespace(sums=a.sums[t], **{name: getattr(a, f"own_{name}")[t] for name in OWN})
        for t in range(threads)
    ]
    origin, tiled = np.zeros(d, np.float32), False

    def for_batches(
        points: np.ndarray, body: Callable[[SimpleNamespace, slice, slice], Any]
    ) -> list[Any]:
        def share(thread: int, start: int, stop: int) -> list[Any]:
            edges = [(first, min(first + batch, stop)) for first in range(start, stop, batch)]
            return [body(owns[thread], slice(i, j), slice(i * tile, j * tile)) for i, j in edges]

        return [
            part
            for parts in parallel_for(blocks(len(points), tile), share, threads)
            for part in parts
        ]

    def make_tiles(points: np.ndarray) -> None:
        # The origin is the point nearest zero within a sample's range. Subtracting it removes a
        # large offset, which would swamp the scores, without rounding away the points' digits.
        sample = points[:: blocks(len(points), 256)]
        origin[:] = np.clip(0, sample.min(axis=0), sample.max(axis=0))
        for_batches(
            points, lambda _, span, rows: lift(points[rows], origin, a.tiles[span], a.slack[span])
        )

    def assign(points: np.ndarray, labels: np.ndarray, mark: int) -> None:
        nonlocal tiled
        if not tiled:
            make_tiles(points)
            tiled = job.chunk_rows is None  # Resident points are tiled once for all passes.
        weights = weigh(a.centres, origin)

        def body(own: SimpleNamespace, span: slice, rows: slice) -> None:
            best, tight = search(
                own, a.tiles[span], a.slack[span], weights, points[rows], a.centres
            )
            if mark and not np.array_equal(labels[rows], best):
                a.changed[0] = mark
            labels[rows] = best
            # Float32 sums would misplace a tight cluster's centre by more than its width.
            if k <= FEW_CENTRES and not tight:
                add_by_product(own, a.tiles[span], origin)
            else:
                add_by_sorting(own, points[rows], best)

        for_batches(points, body)

    def update() -> None:
        total = a.sums.sum(axis=0)
        job.merge(total)
        sums, counts = total[:, :d], total[:, d:]
        a.chosen_by[:], a.sizes[:], a.sums[:] = a.centres, counts[:, 0], 0
        np.divide(sums, counts, out=a.centres, where=counts > 0)

    def measure(points: np.ndarray, labels: np.ndarray) -> None:
        def body(own: SimpleNamespace, span: slice, rows: slice) -> float:
            gaps = gather(own, a.centres, labels[rows])
            gaps -= points[rows]
            return float(np.square(gaps, out=gaps).sum(dtype=np.float64))

        a.inertia[0] += sum(for_batches(points, body))

    a.centres[:], a.sums[:], a.changed[0], a.inertia[0] = a.start, 0, 0, 0
    return lloyd(job, assign, update, measure)


def add_by_product(own: SimpleNamespace, tiles: np.ndarray, origin: np.ndarray) -> None:
    """Add the points to their centres' sums as a product with their one-hot labels. Only one tile
    is summed in float32, about the origin. Padding is zeros, and adds nothing.
    """
    one_hot, labels = own.one_hot[: len(tiles)], own.labels[: len(tiles), None]
    np.equal(labels, np.arange(len(own.sums), dtype=labels.dtype)[:, None], out=one_hot)
    sums = (one_hot @ tiles.transpose(0, 2, 1)).sum(axis=0, dtype=np.float64)
    sums[:, :-1] += sums[:, -1:] * origin
    own.sums += sums


def add_by_sorting(own: SimpleNamespace, points: np.ndarray, labels: np.ndarray) -> None:
    """Sort the points by label, and sum each run of equal labels in float64.

    Labels are short integers, so NumPy uses a radix sort. `bincount` would be simpler, but holds
    the interpreter lock while it scans the labels. So does `reduceat` on a 2-D array, hence the
    flat one.
    """
    d, order = points.shape[1], labels.argsort(kind="stable")
    edges = labels.searchsorted(np.arange(len(own.sums) + 1, dtype=labels.dtype), sorter=order)
    own.sums[:, d] += np.diff(edges)
    step = len(own.wide) // d
    for first in range(0, len(order), step):
        piece = order[first : first + step]
        columns = own.wide[: d * len(piece)]
        columns.reshape(d, -1)[:] = gather(own, points, piece).T
        cuts = np.clip(edges - first, 0, len(piece))
        used = np.flatnonzero(np.diff(cuts))
        starts = np.add.outer(len(piece) * np.arange(d), cuts[used])
        own.sums[used, :d] += np.add.reduceat(columns, starts.ravel()).reshape(d, -1).T


def gather(own: SimpleNamespace, table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    # With the default mode, `take` would write to a temporary first, in case an index is bad.
    return table.take(rows, axis=0, out=own.gathered[: len(rows)], mode="clip")
