"""Plain array code on one thread, in blocks so that the distances fit in memory."""

import numpy as np

from crosskernel.core.job import Job
from crosskernel.core.problem import Buffer

from .lloyd import lloyd
from .workload import Params

TUNABLE = {"block": (4096, 1024, 16384)}


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {"changed": Buffer((1,), "int32")}


def run(job: Job[Params]) -> dict[str, int]:
    a, block = job.arrays, job.tuning["block"]
    k, d = a.start.shape
    sums, counts = np.zeros((k, d)), np.zeros(k, int)
    # ‖c‖² − 2x·c ranks the centres as ‖x − c‖² does, if in float64 and near the origin.
    origin = a.start[0].astype(np.float64)

    def assign(points: np.ndarray, labels: np.ndarray, mark: int) -> None:
        centres = a.centres - origin
        lengths = (centres**2).sum(axis=1)
        for first in range(0, len(points), block):
            rows = slice(first, first + block)
            best = (lengths - 2 * (points[rows] - origin) @ centres.T).argmin(axis=1)
            if mark and (labels[rows] != best).any():
                a.changed[0] = mark
            labels[rows] = best
        for j in range(d):
            sums[:, j] += np.bincount(labels, points[:, j], k)
        counts[:] += np.bincount(labels, minlength=k)

    def update() -> None:
        a.chosen_by[:], a.sizes[:] = a.centres, counts
        a.centres[counts > 0] = sums[counts > 0] / counts[counts > 0, None]
        sums[:], counts[:] = 0, 0

    def measure(points: np.ndarray, labels: np.ndarray) -> None:
        a.inertia += ((points - a.centres[labels]) ** 2).sum(dtype=np.float64)

    a.centres[:], a.changed[0], a.inertia[0] = a.start, 0, 0
    return lloyd(job, assign, update, measure)
