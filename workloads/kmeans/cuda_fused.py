"""One kernel labels and accumulates, so that a pass reads the points from memory once."""

from typing import Any

from crosskernel.kit import Buffer, Job, Kernels

from .parts.rungs_cuda import buffers_if_points_fit, compiled, passes, with_tables
from .workload import Params

kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return buffers_if_points_fit(job)


def run(job: Job[Params]) -> dict[str, int]:
    a, module = job.arrays, compiled(job, kernels)
    slabs, k, _ = a.sums.shape

    def assign(points: Any, labels: Any, mark: int) -> None:
        n = len(points)
        module.assign[with_tables(job, n)](
            points, a.centres, labels, a.sums, a.changed, mark, slabs, n, k
        )

    return passes(job, module, assign)
