"""Plain array code on one thread, in blocks so that the distances fit in memory."""

import numpy as np

from crosskernel.core.job import Job
from crosskernel.core.problem import Buffer

from .lloyd import lloyd
from .workload import Params

TUNABLE = {"block": (4096, 1024, 16384)}
MOST_ELEMENTS = 1 << 22  # In a temporary, however many centres or columns there are.


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {"changed": Buffer((1,), "int32")}


def run(job: Job[Params]) -> dict[str, int]:
    a = job.arrays
    k, d = a.start.shape
    block = max(1, min(job.tuning["block"], MOST_ELEMENTS // max(k, d)))
    sums, counts = np.zeros((k, d)), np.zeros(k, int)
    # ‖c‖² − 2x·c ranks the centres as ‖x − c‖² does, if in float64 and near the origin.
    origin = np.median(a.start.astype(np.float64), axis=0)

    def assign(points: np.ndarray, labels: np.ndarray, mark: int) -> None:
        # BLAS may round equal centres' scores differently, so only the first of them is scored.
        distinct = np.sort(np.unique(a.centres, axis=0, return_index=True)[1])
        centres = a.centres[distinct] - origin
        lengths = (centres**2).sum(axis=1)
        for first in range(0, len(points), block):
            rows = slice(first, first + block)
            scores = (points[rows] - origin) @ (-2 * centres.T)
            scores += lengths
            best = distinct[scores.argmin(axis=1)]
            if mark and (labels[rows] != best).any():
                a.changed[0] = mark
            labels[rows] = best
            for j in range(d):
                sums[:, j] += np.bincount(best, points[rows, j], k)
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
