"""Plain array code on one thread: each query measures a block of references by direct differences,
and those that beat its furthest neighbour join its sorted list."""

import numpy as np

from crosskernel.kit import Job

from .walk import numbered_chunks
from .workload import Params

TUNABLE = {"block": (32768, 8192, 131072)}
MOST_ELEMENTS = 1 << 22  # In a block of references, however many columns there are.


def search(
    block: np.ndarray, first: int, queries: np.ndarray, distances: np.ndarray, indices: np.ndarray
) -> None:
    """Merge a block of references, the first of which has index `first`, into each query's list."""
    k, columns = distances.shape[1], block.T.copy()
    for q, query in enumerate(queries):
        squares = np.zeros(len(block), np.float32)
        for column, coordinate in zip(columns, query, strict=True):
            squares += (column - coordinate) ** 2
        measured = np.sqrt(squares)
        near = np.flatnonzero(measured < distances[q, -1])
        if len(near) > k:  # Only the block's k nearest, and their ties, are worth sorting.
            near = near[measured[near] <= np.partition(measured[near], k - 1)[k - 1]]
        both = np.append(distances[q], measured[near])
        order = np.argsort(both, kind="stable")[:k]
        distances[q], indices[q] = both[order], np.append(indices[q], first + near)[order]


def run(job: Job[Params]) -> None:
    a = job.arrays
    step = max(1, min(job.tuning["block"], MOST_ELEMENTS // a.queries.shape[1]))
    a.distances[:], a.indices[:] = np.inf, -1
    for first, references in numbered_chunks(job):
        for top in range(0, len(references), step):
            search(references[top : top + step], first + top, a.queries, a.distances, a.indices)
