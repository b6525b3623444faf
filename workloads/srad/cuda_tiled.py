"""Neighbours come from a tile in shared memory, so a block loads each pixel once."""

from typing import Any

from crosskernel.kit import Buffer, Job, Kernels

from .channels import shape_of
from .parts.rungs_cuda import BLOCK, buffers, in_tiles, iterate
from .workload import Params, region_of

kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return buffers(job, "c")


def run(job: Job[Params]) -> dict[str, Any]:
    a, (rows, cols) = job.arrays, shape_of(job)
    region, rate = region_of(job.params, rows, cols), job.params.time_step / 4
    module, tiles = in_tiles(kernels, rows, cols)

    def diffuse(source: Any, target: Any, step: int) -> None:
        with job.stage("coefficient"):
            module.coefficient_by_tile[tiles, BLOCK](
                source, a.moments, a.c, step, rows, cols, region.area
            )
        with job.stage("update"):
            module.update_by_tile[tiles, BLOCK](source, a.c, target, rate, rows, cols)

    return iterate(job, module, diffuse)
