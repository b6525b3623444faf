"""Both stencils are one kernel, so the coefficients never go to global memory."""

from typing import Any

from crosskernel.kit import Buffer, Job, Kernels

from .channels import shape_of
from .parts.rungs_cuda import BLOCK, buffers, in_tiles, iterate
from .workload import Params, region_of

kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return buffers(job)


def run(job: Job[Params]) -> dict[str, Any]:
    a, (rows, cols) = job.arrays, shape_of(job)
    region, rate = region_of(job.params, rows, cols), job.params.time_step / 4
    module, tiles = in_tiles(kernels, rows, cols)

    def diffuse(source: Any, target: Any, step: int) -> None:
        with job.stage("diffuse"):
            module.diffuse[tiles, BLOCK](
                source, a.moments, target, step, rate, rows, cols, region.area
            )

    return iterate(job, module, diffuse)
