"""The simple variant on Metal and Vulkan, whose statistics differ without float64.

In float32, the mean of the squares less the square of the mean cancels. So the moments are taken
about a rough mean, and the rows' are added in a tree.
"""

import taichi as ti

from crosskernel.kit import Buffer, taichi_add_rows

from .. import taichi_simple as simple
from ..channels import channels, shape_of, untouched
from ..workload import region_of

Array = ti.types.ndarray()
SAMPLES, RUN = 32, 64  # Pixels that give the rough mean, and that are summed before a row's total.


@ti.func
def rough_mean(source: ti.template(), top, bottom, left, right):
    total = 0.0
    for i in range(SAMPLES):
        row = top + (bottom - top) * i // SAMPLES
        total += source[row, left + (right - left) * (i * 13 % SAMPLES) // SAMPLES]
    return total / SAMPLES


@ti.kernel
def sum_rows(source: Array, moments: Array, top: int, bottom: int, left: int, right: int):
    ti.loop_config(block_dim=32)
    for row in range(top, bottom):
        about = rough_mean(source, top, bottom, left, right)
        sums = ti.Vector([0.0, 0.0])
        for run in range((right - left + RUN - 1) // RUN):
            few = ti.Vector([0.0, 0.0])
            for col in range(left + run * RUN, min(left + (run + 1) * RUN, right)):
                deviation = source[row, col] - about
                few += ti.Vector([deviation, deviation**2])
            sums += few
        moments[row - top, 0], moments[row - top, 1] = sums[0], sums[1]


@ti.kernel
def finish(
    source: Array, moments: Array, speckle: Array, top: int, bottom: int, left: int, right: int
):
    area = (bottom - top) * (right - left)
    shift = moments[0, 0] / area
    mean = rough_mean(source, top, bottom, left, right) + shift
    speckle[0] = (moments[0, 1] / area - shift**2) / mean**2


def scratch(job):
    top, bottom, _, _ = region_of(job.params, *shape_of(job))
    by_row = {} if job.hardware.float64 else {"moments": Buffer((bottom - top, 2))}
    return simple.scratch(job) | by_row


def run(job):
    if job.hardware.float64:
        return simple.run(job)
    a, region, rate = job.arrays, region_of(job.params, *shape_of(job)), job.params.time_step / 4
    for source, target, spare in channels(job):
        for _ in range(job.params.iterations):
            with job.stage("statistics"):
                sum_rows(source, a.moments, *region)
                taichi_add_rows(a.moments)
                finish(source, a.moments, a.speckle, *region)
            with job.stage("coefficient"):
                simple.coefficient(source, a.speckle, a.c)
            with job.stage("update"):
                simple.update(source, a.c, target, rate)
            source, target, spare = target, spare, target
    return untouched(job)
