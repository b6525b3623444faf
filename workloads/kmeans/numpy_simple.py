"""Plain array code on one thread, a slab of rows at a time."""

import numpy as np

from crosskernel.kit import Buffer, Job

from .lloyd import lloyd
from .workload import Params

TUNABLE = {"block": (4096, 1024, 16384)}
MOST_ELEMENTS = 1 << 17  # In a temporary, which then stays in cache.


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {"changed": Buffer((1,), "int32")}


def run(job: Job[Params]) -> dict[str, int]:
    a = job.arrays
    k, d = a.start.shape
    block = max(1, min(job.tuning["block"], MOST_ELEMENTS // max(k, d)))
    sums, counts = np.zeros((k, d)), np.zeros(k, int)

    def assign(points: np.ndarray, labels: np.ndarray, mark: int) -> None:
        for first in range(0, len(points), block):
            rows = slice(first, first + block)
            columns = points[rows].T.copy()
            distances = np.zeros((k, columns.shape[1]), np.float32)
            for j in range(d):
                distances += (columns[j] - a.centres[:, j, None]) ** 2
            best = distances.argmin(axis=0)
            if mark and (labels[rows] != best).any():
                a.changed[0] = mark
            labels[rows] = best
            for j in range(d):
                sums[:, j] += np.bincount(best, columns[j], k)
            counts[:] += np.bincount(best, minlength=k)

    def update() -> None:
        a.chosen_by[:], a.sizes[:] = a.centres, counts
        a.centres[counts > 0] = sums[counts > 0] / counts[counts > 0, None]
        sums[:], counts[:] = 0, 0

    def measure(points: np.ndarray, labels: np.ndarray) -> None:
        for first in range(0, len(points), block):
            rows = slice(first, first + block)
            a.inertia += ((points[rows] - a.centres[labels[rows]]) ** 2).sum(dtype=np.float64)

    a.centres[:], a.changed[0], a.inertia[0] = a.start, 0, 0
    return lloyd(job, assign, update, measure, sums, counts)
