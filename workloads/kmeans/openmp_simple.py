"""Four parallel loops to a pass, with private sums for each slab of rows."""

import numpy as np

from crosskernel.kit import Buffer, Job, OpenMP

from .lloyd import lloyd
from .slabs import slab_buffers
from .workload import Params

kernels = OpenMP(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return slab_buffers(job)


def run(job: Job[Params]) -> dict[str, int]:
    a = job.arrays
    (k, d), slabs = job.shapes["start"], len(a.sums)
    module = kernels(D=d)

    def assign(points: np.ndarray, labels: np.ndarray, mark: int) -> None:
        if module.label(points, a.centres, labels, len(points), k):
            a.changed[0] = mark
        module.accumulate(points, labels, a.sums, slabs, len(points), k)

    def update() -> None:
        module.merge(a.sums, a.totals, slabs, k)
        module.update(a.centres, a.chosen_by, a.sizes, a.totals, k)

    def measure(points: np.ndarray, labels: np.ndarray) -> None:
        a.inertia[0] += module.measure(points, a.centres, labels, len(points))

    a.centres[:], a.sums[:], a.changed[0], a.inertia[0] = a.start, 0, 0, 0
    return lloyd(job, assign, update, measure, a.sums)
