"""Three kernels an iteration, each a parallel loop over pixels."""

from typing import Any

import taichi as ti

from crosskernel.core.job import Job
from crosskernel.core.problem import Buffer

from .channels import channels, shape_of, untouched
from .workload import Params, region_of

Image = ti.types.ndarray(ti.f32, 2)
Speckle = ti.types.ndarray(ti.f32, 1)


@ti.kernel
def statistics(
    source: Image, speckle: Speckle, top: ti.i32, bottom: ti.i32, left: ti.i32, right: ti.i32
):
    # Taichi turns the additions into a reduction. They are sums about the region's first pixel,
    # so that the variance does not cancel.
    origin, total, squares = ti.f64(source[top, left]), ti.f64(0.0), ti.f64(0.0)
    for row, col in ti.ndrange((top, bottom), (left, right)):
        deviation = source[row, col] - origin
        total += deviation
        squares += deviation * deviation
    area = (bottom - top) * (right - left)
    shift = total / area
    speckle[0] = ti.f32((squares / area - shift**2) / (origin + shift) ** 2)


@ti.kernel
def coefficient(source: Image, speckle: Speckle, c: Image):
    # An iteration of the loop per pixel. Beyond the border, a neighbour is the pixel itself.
    for row, col in source:
        last_row, last_col = source.shape[0] - 1, source.shape[1] - 1
        north, south = source[ti.max(row - 1, 0), col], source[ti.min(row + 1, last_row), col]
        west, east = source[row, ti.max(col - 1, 0)], source[row, ti.min(col + 1, last_col)]
        neighbours = ti.Vector([north, south, west, east])
        d = neighbours - source[row, col]
        local = (8 * d.norm_sqr() - d.sum() ** 2) / neighbours.sum() ** 2
        q0 = speckle[0]
        c[row, col] = ti.min(q0 * (1 + q0) / (q0**2 + local), 1) if q0 > 0 else 0.0


@ti.kernel
def update(source: Image, c: Image, target: Image, rate: ti.f32):
    # An iteration of the loop per pixel. What flows between two pixels takes the c of the one to
    # the south or east.
    for row, col in source:
        south, east = ti.min(row + 1, source.shape[0] - 1), ti.min(col + 1, source.shape[1] - 1)
        j = source[row, col]
        dn, ds = source[ti.max(row - 1, 0), col] - j, source[south, col] - j
        dw, de = source[row, ti.max(col - 1, 0)] - j, source[row, east] - j
        inflow = c[row, col] * (dn + dw) + c[south, col] * ds + c[row, east] * de
        target[row, col] = j + rate * inflow


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {"spare": Buffer(shape_of(job)), "c": Buffer(shape_of(job)), "speckle": Buffer((1,))}


def run(job: Job[Params]) -> dict[str, Any]:
    a, region, rate = job.arrays, region_of(job.params, *shape_of(job)), job.params.time_step / 4
    for source, target, spare in channels(job):
        for _ in range(job.params.iterations):
            with job.stage("statistics"):
                statistics(source, a.speckle, *region)
            with job.stage("coefficient"):
                coefficient(source, a.speckle, a.c)
            with job.stage("update"):
                update(source, a.c, target, rate)
            source, target, spare = target, spare, target
    return untouched(job)
