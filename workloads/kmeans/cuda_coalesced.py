"""A block loads its points together, so that a warp reads whole cache lines."""

from typing import Any

from crosskernel.kit import Buffer, Job, Kernels, blocks

from .parts.rungs_cuda import BLOCK, buffers_if_points_fit, compiled, passes, with_tables
from .workload import Params

kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return buffers_if_points_fit(job)


def run(job: Job[Params]) -> dict[str, int]:
    a, module = job.arrays, compiled(job, kernels)
    slabs, k, _ = a.sums.shape

    def assign(points: Any, labels: Any, mark: int) -> None:
        n = len(points)
        module.label_coalesced[blocks(n, BLOCK), BLOCK](
            points, a.centres, labels, a.changed, mark, n, k
        )
        module.accumulate_by_block[with_tables(job, n)](points, labels, a.sums, slabs, n, k)

    return passes(job, module, assign)
