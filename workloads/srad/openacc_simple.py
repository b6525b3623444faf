"""Three parallel loops an iteration, with the coefficients in global memory."""

from typing import Any

from crosskernel.kit import Buffer, Job, OpenACC

from .channels import channels, shape_of, untouched
from .workload import Params, region_of

FORCED_DIFFERENCE = "A reduction clause brings its sums to the host, in every iteration."
kernels = OpenACC(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {"spare": Buffer(shape_of(job)), "c": Buffer(shape_of(job))}


def run(job: Job[Params]) -> dict[str, Any]:
    c, (rows, cols) = job.arrays.c, shape_of(job)
    region, rate = region_of(job.params, rows, cols), job.params.time_step / 4
    corner, width = region.top * cols + region.left, region.right - region.left
    for source, target, spare in channels(job):
        for _ in range(job.params.iterations):
            with job.stage("statistics"):
                speckle = kernels.statistics(source, cols, corner, width, region.area)
            with job.stage("coefficient"):
                kernels.coefficient(source, c, speckle, rows, cols)
            with job.stage("update"):
                kernels.update(source, c, target, rate, rows, cols)
            source, target, spare = target, spare, target
    return untouched(job)
