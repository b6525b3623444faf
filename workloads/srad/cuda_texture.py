"""The stencils read through textures, whose cache was the only one on a GPU of 2008."""

from typing import Any

from crosskernel.kit import Buffer, Job, Kernels, blocks, texture

from .channels import shape_of
from .parts.rungs_cuda import BLOCK, buffers, iterate
from .workload import Params, region_of

kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return buffers(job, "c")


def run(job: Job[Params]) -> dict[str, Any]:
    a, (rows, cols) = job.arrays, shape_of(job)
    region, rate = region_of(job.params, rows, cols), job.params.time_step / 4
    grid, c = blocks(rows * cols, BLOCK), texture(a.c)

    def diffuse(source: Any, target: Any, step: int) -> None:
        j = texture(source)
        with job.stage("coefficient"):
            kernels.coefficient_by_texture[grid, BLOCK](
                j, a.moments, a.c, step, rows, cols, region.area
            )
        with job.stage("update"):
            kernels.update_by_texture[grid, BLOCK](j, c, target, rate, rows, cols)

    return iterate(job, kernels, diffuse)
