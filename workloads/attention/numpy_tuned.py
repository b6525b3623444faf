"""Tiles with an online softmax, shared among threads, and masked tiles skipped."""

import math

import numpy as np

from crosskernel.kit import Buffer, Job, blocks, parallel_for

from .workload import Params

# Smaller tiles suit a core's caches better, but many threads then queue for the interpreter lock.
TUNABLE = {"tile_q": (512, 128, 256), "tile_k": (2048, 512, 1024)}


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    tiles = Buffer((job.hardware.processors, job.tuning["tile_q"] * job.tuning["tile_k"]))
    if job.dtypes["k"] == "float32":
        return {"tiles": tiles}
    return {"tiles": tiles, "wide": Buffer((2, *job.shapes["k"]))}


def widened(job: Job[Params]) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
    """K and V in float32, the narrowest type that BLAS has."""
    if job.dtypes["k"] == "float32":
        return job.arrays.k, job.arrays.v
    wide: np.ndarray = job.arrays.wide

    def widen(_: int, start: int, stop: int) -> None:
        for target, source in zip(wide, (job.arrays.k, job.arrays.v), strict=True):
            target.reshape(-1)[start:stop] = source.reshape(-1)[start:stop]

    parallel_for(job.arrays.k.size, widen, job.hardware.processors)
    return wide


# A thread takes one tile of queries after another, the longest first. Weights are relative to the
# top score so far, and when that rises, what has been summed is scaled down. A tile has a row for
# each key, since NumPy reduces down columns faster than along rows.
def run(job: Job[Params]) -> None:
    (heads, queries, d), keys = job.shapes["q"], job.shapes["k"][1]
    tile_k, causal = job.tuning["tile_k"], job.params.causal
    tile_q = min(
        job.tuning["tile_q"], max(64, queries // 4)
    )  # The diagonal's tiles are half waste.
    k, v = widened(job)
    hidden = np.tri(tile_q, k=-1, dtype=np.float32) * np.float32(-3e38)
    ones, tiles = np.ones(tile_k, np.float32), blocks(queries, tile_q)
    waiting = iter(range(heads * tiles))

    def attend(thread: int, *_: int) -> None:
        for index in waiting:
            head, first = index // tiles, (tiles - 1 - index % tiles) * tile_q
            own = job.arrays.q[head, first : first + tile_q].astype(np.float32) / math.sqrt(d)
            rows = len(own)
            top, total = np.full(rows, -np.inf, np.float32), np.zeros(rows, np.float32)
            sums, end = np.zeros_like(own), first + rows if causal else keys
            for stop in range(end, 0, -tile_k):  # Backwards, so that one tile has all the mask.
                span = slice(max(0, stop - tile_k), stop)
                scores = job.arrays.tiles[thread, : (stop - span.start) * rows].reshape(-1, rows)
                np.matmul(k[head, span], own.T, out=scores)
                if causal and stop == end:
                    scores[-rows:] += hidden[:rows, :rows]
                best = np.maximum(top, scores.max(axis=0))
                scores -= best
                np.exp(scores, out=scores)
                fade, top = np.exp(top - best), best
                total = total * fade + ones[: len(scores)] @ scores
                sums *= fade[:, None]
                sums += scores.T @ v[head, span]
            job.arrays.out[head, first : first + rows] = sums / total[:, None]

    parallel_for(heads * tiles, attend, job.hardware.processors)
