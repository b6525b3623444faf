"""Plain array code on one thread: a float64 matrix product shortlists, and differences decide."""

import numpy as np

from crosskernel.core.job import Job

from .walk import numbered_chunks
from .workload import Params

TUNABLE = {"block": (32768, 8192, 131072)}
QUERIES = 64  # Scored at a time.
MOST_ELEMENTS = 1 << 22  # In a block of references, however many columns there are.


def search(
    block: np.ndarray, first: int, queries: np.ndarray, distances: np.ndarray, indices: np.ndarray
) -> None:
    """Merge a block of references into each query's list."""
    k, d = distances.shape[1], block.shape[1]
    last = min(k, len(block)) - 1
    # ‖r‖² − 2q·r ranks the references as ‖q − r‖² does, but for rounding, which would break ties.
    centred = block - queries[0]
    lengths = np.einsum("ij,ij->i", centred, centred)
    for top in range(0, len(queries), QUERIES):
        moved = queries[top : top + QUERIES] - queries[0]
        scores = (-2 * moved) @ centred.T
        scores += lengths
        rounding = (d + 8) * 2.0**-48 * ((moved**2).sum(axis=1) + lengths.max())
        for q, (row, slack) in enumerate(zip(scores, rounding, strict=True), top):
            near = np.flatnonzero(row <= np.partition(row, last)[last] + slack)
            measured = np.linalg.norm(block[near] - queries[q], axis=1)
            both = np.concatenate([distances[q], measured], dtype=np.float32)
            order = np.argsort(both, kind="stable")[:k]
            distances[q], indices[q] = both[order], np.append(indices[q], first + near)[order]


def run(job: Job[Params]) -> None:
    a = job.arrays
    queries = a.queries.astype(np.float64)
    step = max(1, min(job.tuning["block"], MOST_ELEMENTS // queries.shape[1]))
    a.distances[:], a.indices[:] = np.inf, -1
    for first, references in numbered_chunks(job):
        for top in range(0, len(references), step):
            search(references[top : top + step], first + top, queries, a.distances, a.indices)
