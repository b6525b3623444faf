"""A warp merges each sum by shuffles, since one thread waited for every slab in turn."""

from typing import Any

from crosskernel.kit import Buffer, Job, Kernels, blocks

from .parts.rungs_cuda import BLOCK, compiled, passes
from .slabs import slab_buffers
from .workload import Params

kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return slab_buffers(job)


def run(job: Job[Params]) -> dict[str, int]:
    a, module = job.arrays, compiled(job, kernels)
    slabs, k, columns = a.sums.shape

    def assign(points: Any, labels: Any, mark: int) -> None:
        n = len(points)
        module.label[blocks(n, BLOCK), BLOCK](points, a.centres, labels, a.changed, mark, n, k)
        module.accumulate[blocks(slabs * columns, BLOCK), BLOCK](
            points, labels, a.sums, slabs, n, k
        )

    return passes(job, module, assign)
