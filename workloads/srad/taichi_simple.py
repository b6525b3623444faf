"""Three kernels an iteration, each a parallel loop over rows or pixels."""

from typing import Any

import taichi as ti

from crosskernel.kit import Buffer, Job

from .channels import channels, shape_of, untouched
from .workload import Params, region_of

FORCED_DIFFERENCE = "one thread sums each row: Taichi has no block-wide sum that also runs on a CPU"
Image = ti.types.ndarray(ti.f32, 2)
Moments = ti.types.ndarray(ti.f64, 1)
Speckle = ti.types.ndarray(ti.f32, 1)


@ti.kernel
def statistics(
    source: Image,
    moments: Moments,
    speckle: Speckle,
    top: ti.i32,
    bottom: ti.i32,
    left: ti.i32,
    right: ti.i32,
):
    # An iteration of the loop per row: per pixel, a GPU's threads would queue to add in float64.
    moments[0], moments[1] = 0, 0
    ti.loop_config(block_dim=32)  # Small blocks spread the few rows over all the processors.
    for row in range(top, bottom):
        total, squares = ti.f64(0.0), ti.f64(0.0)
        for col in range(left, right):
            j = ti.f64(source[row, col])
            total += j
            squares += j * j
        moments[0] += total
        moments[1] += squares
    area = (bottom - top) * (right - left)
    mean = moments[0] / area
    speckle[0] = ti.f32((moments[1] / area - mean**2) / mean**2)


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
    return {
        "spare": Buffer(shape_of(job)),
        "c": Buffer(shape_of(job)),
        "moments": Buffer((2,), "float64"),
        "speckle": Buffer((1,)),
    }


def run(job: Job[Params]) -> dict[str, Any]:
    a, region, rate = job.arrays, region_of(job.params, *shape_of(job)), job.params.time_step / 4
    for source, target, spare in channels(job):
        for _ in range(job.params.iterations):
            with job.stage("statistics"):
                statistics(source, a.moments, a.speckle, *region)
            with job.stage("coefficient"):
                coefficient(source, a.speckle, a.c)
            with job.stage("update"):
                update(source, a.c, target, rate)
            source, target, spare = target, spare, target
    return untouched(job)
