"""Three kernels an iteration, with a program per run of pixels."""

from typing import Any

import triton
import triton.language as tl

from crosskernel.kit import Buffer, Job, blocks, interpreter_block

from .channels import channels, shape_of, untouched
from .workload import Params, region_of

TUNABLE = {"block": (1024, 256, 512, 2048)}


@triton.jit
def cross_at(i, rows, cols):
    # Where a pixel's four neighbours are. Beyond the border, a neighbour is the pixel itself.
    row, col = i // cols, i % cols
    north, south = tl.where(row > 0, i - cols, i), tl.where(row < rows - 1, i + cols, i)
    return north, south, tl.where(col > 0, i - 1, i), tl.where(col < cols - 1, i + 1, i)


@triton.jit
def clear(moments, count, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(moments + i, 0, mask=i < count)


@triton.jit(do_not_specialize=["step"])
def statistics(source, moments, step, cols, corner, width, area, BLOCK: tl.constexpr):
    # A program adds one partial result to the iteration's sums.
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    j = tl.load(source + corner + i // width * cols + i % width, mask=i < area, other=0)
    j = j.to(tl.float64)
    tl.atomic_add(moments + 2 * step, tl.sum(j), sem="relaxed")
    tl.atomic_add(moments + 2 * step + 1, tl.sum(j * j), sem="relaxed")


@triton.jit(do_not_specialize=["step"])
def coefficient(source, moments, c, step, rows, cols, area, BLOCK: tl.constexpr):
    # A program turns the sums into q0², then takes a run of pixels.
    mean = tl.load(moments + 2 * step) / area
    variance = tl.load(moments + 2 * step + 1) / area - mean * mean
    speckle = tl.maximum((variance / (mean * mean)).to(tl.float32), 0)
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = i < rows * cols
    at_north, at_south, at_west, at_east = cross_at(i, rows, cols)
    j = tl.load(source + i, mask=inside, other=1)
    north = tl.load(source + at_north, mask=inside, other=1)
    south = tl.load(source + at_south, mask=inside, other=1)
    west = tl.load(source + at_west, mask=inside, other=1)
    east = tl.load(source + at_east, mask=inside, other=1)
    dn, ds, dw, de = north - j, south - j, west - j, east - j
    total, around = dn + ds + dw + de, north + south + west + east
    variation = 8 * (dn * dn + ds * ds + dw * dw + de * de) - total * total
    divisor = tl.where(speckle > 0, speckle * speckle + variation / (around * around), 1)
    tl.store(c + i, tl.minimum(speckle * (1 + speckle) / divisor, 1), mask=inside)


@triton.jit
def update(source, c, target, rate, rows, cols, BLOCK: tl.constexpr):
    # A program takes a run of pixels. What flows between two pixels takes the c of the one to the
    # south or east.
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = i < rows * cols
    at_north, at_south, at_west, at_east = cross_at(i, rows, cols)
    j = tl.load(source + i, mask=inside, other=1)
    dn = tl.load(source + at_north, mask=inside, other=1) - j
    ds = tl.load(source + at_south, mask=inside, other=1) - j
    dw = tl.load(source + at_west, mask=inside, other=1) - j
    de = tl.load(source + at_east, mask=inside, other=1) - j
    inflow = tl.load(c + i, mask=inside, other=0) * (dn + dw)
    inflow += tl.load(c + at_south, mask=inside, other=0) * ds
    inflow += tl.load(c + at_east, mask=inside, other=0) * de
    tl.store(target + i, j + rate * inflow, mask=inside)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {
        "spare": Buffer(shape_of(job)),
        "c": Buffer(shape_of(job)),
        "moments": Buffer((job.params.iterations + 1, 2), "float64"),
    }


def run(job: Job[Params]) -> dict[str, Any]:
    a, (rows, cols) = job.arrays, shape_of(job)
    block = interpreter_block(job.tuning["block"], rows * cols)
    region, rate = region_of(job.params, rows, cols), job.params.time_step / 4
    corner, width, area = region.top * cols + region.left, region.right - region.left, region.area
    grid, parts = (blocks(rows * cols, block),), (blocks(area, block),)
    for source, target, spare in channels(job):
        clear[(blocks(a.moments.numel(), block),)](a.moments, a.moments.numel(), block)
        for step in range(job.params.iterations):
            with job.stage("statistics"):
                statistics[parts](source, a.moments, step, cols, corner, width, area, block)
            with job.stage("coefficient"):
                coefficient[grid](source, a.moments, a.c, step, rows, cols, area, block)
            with job.stage("update"):
                update[grid](source, a.c, target, rate, rows, cols, block)
            source, target, spare = target, spare, target
    return untouched(job)
