"""Three kernels an iteration, with a thread per pixel and the coefficients in global memory."""

from typing import Any

from crosskernel.kit import Buffer, Job, Kernels, blocks

from .channels import channels, shape_of, untouched
from .workload import Params, region_of

TUNABLE = {"block": (256, 64, 128, 512, 1024)}
PARTS = 1024  # Blocks of the reduction: enough to fill a GPU, and few atomic additions.
kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {
        "spare": Buffer(shape_of(job)),
        "c": Buffer(shape_of(job)),
        "moments": Buffer((job.params.iterations + 1, 2), "float64"),
    }


def run(job: Job[Params]) -> dict[str, Any]:
    a, block, (rows, cols) = job.arrays, job.tuning["block"], shape_of(job)
    region, rate = region_of(job.params, rows, cols), job.params.time_step / 4
    corner, width, area = region.top * cols + region.left, region.right - region.left, region.area
    grid, parts = blocks(rows * cols, block), min(blocks(area, block), PARTS)
    for source, target, spare in channels(job):
        kernels.clear[blocks(a.moments.size, block), block](a.moments, a.moments.size)
        for step in range(job.params.iterations):
            with job.stage("statistics"):
                kernels.statistics[parts, block](source, a.moments, step, cols, corner, width, area)
            with job.stage("coefficient"):
                kernels.coefficient[grid, block](source, a.moments, a.c, step, rows, cols, area)
            with job.stage("update"):
                kernels.update[grid, block](source, a.c, target, rate, rows, cols)
            source, target, spare = target, spare, target
    return untouched(job)
