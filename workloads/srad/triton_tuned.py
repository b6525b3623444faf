"""One kernel an iteration: a program takes its strips through all three stages in registers."""

import math
from typing import Any

import triton
import triton.language as tl

from crosskernel.kit import Buffer, Job, TritonLauncher, blocks, interpreter_block

from .channels import channels, shape_of, untouched
from .workload import Params, region_of

# `block` strips of `rows` × 4 pixels, one to a thread. A strip reads three rows more than it
# writes, but tall ones leave too few threads. Each row that is loaded ahead costs seven registers.
TUNABLE = {"block": (128, 64, 256), "rows": (8, 4, 16), "ahead": (4, 2, 3)}
LEAST_SPECKLE = tl.constexpr(1e-36)  # Stands for q0² = 0: c is too small to change any J.
REGION = ("top", "bottom", "left", "right")


@triton.jit
def strips_of(program, cols, BLOCK: tl.constexpr, ROWS: tl.constexpr):
    strip, across = program * BLOCK + tl.arange(0, BLOCK), (cols + 3) // 4
    return strip // across * ROWS, strip % across * 4


@triton.jit
def columns(tile):
    # Triton cannot shift a tile, but it can split and join a thread's own values for nothing.
    even, odd = tl.split(tl.reshape(tile, tile.shape[0], 2, 2))
    first, third = tl.split(even)
    second, fourth = tl.split(odd)
    return first, second, third, fourth


@triton.jit
def tile_of(first, second, third, fourth):
    return tl.reshape(tl.join(tl.join(first, third), tl.join(second, fourth)), first.shape[0], 4)


@triton.jit
def pivot_of(image, row, col, cols, top, bottom, left, right):
    # A strip's float32 sums are about the nearest pixel of the region, so they do not cancel.
    row = tl.minimum(tl.maximum(row, top), bottom - 1)
    return tl.load(image + row * cols + tl.minimum(tl.maximum(col, left), right - 1))


@triton.jit
def merge(moments, sums, squares, pivot, row, col, top, bottom, left, right, ROWS: tl.constexpr):
    # The sums move to the common origin in float64.
    wide = col[:, None] + tl.arange(0, 4)
    inside = (wide >= left) & (wide < right)
    height = tl.maximum(tl.minimum(row + ROWS, bottom) - tl.maximum(row, top), 0)
    own = tl.sum(tl.where(inside, sums, 0), 1).to(tl.float64)
    shift = pivot.to(tl.float64) - tl.load(moments)
    first = own + height * tl.sum(inside.to(tl.int32), 1) * shift
    second = tl.sum(tl.where(inside, squares, 0), 1) + shift * (own + first)
    tl.atomic_add(moments + 1 + tl.arange(0, 2), tl.sum(tl.join(first, second), 0), sem="relaxed")


@triton.jit
def speckle_of(moments, area):
    own = tl.load(moments + 1)
    total = area * tl.load(moments) + own
    speckle = (area * tl.load(moments + 2) - own * own) / (total * total)
    return tl.maximum(speckle.to(tl.float32), LEAST_SPECKLE)


@triton.jit
def coefficient(j, north, south, west, east, flat, steep):
    # With q² = variation/around², c is around²/(flat·around² + steep·variation). A reciprocal
    # square root is one instruction, where a division also rescales its operands.
    dn, ds, dw, de = north - j, j - south, west - j, j - east  # Neighbours share these.
    total, around = (dn + dw) - (ds + de), (north + south) + (west + east)
    variation = 8 * (dn * dn + ds * ds + dw * dw + de * de) - total * total
    root = around * tl.rsqrt(flat * around * around + steep * variation)
    return tl.minimum(root * root, 1)


@triton.jit
def load(source, row, col, rows, cols):
    # The strips' row, with one pixel before it and two after.
    line = source + tl.minimum(tl.maximum(row, 0), rows - 1) * cols
    wide = col[:, None] + tl.arange(0, 4)
    tile = tl.load(line[:, None] + wide, mask=wide < cols, other=1)
    before = tl.load(line + tl.maximum(col - 1, 0))
    after = tl.load(line + tl.minimum(col + 4, cols - 1))
    return before, tile, after, tl.load(line + tl.minimum(col + 5, cols - 1))


@triton.jit(do_not_specialize=["count", "corner"])
def begin(source, moments, count, corner, BLOCK: tl.constexpr):
    # Every iteration has moments of its own: an origin, and the sums of J − origin and its square.
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(moments + i, tl.where(i % 3 == 0, tl.load(source + corner), 0), mask=i < count)


@triton.jit(do_not_specialize=["cols", *REGION])
def statistics(
    source,
    moments,
    cols,
    top,
    bottom,
    left,
    right,
    BLOCK: tl.constexpr,
    ROWS: tl.constexpr,
    ALIGN: tl.constexpr,
):
    # The statistics of the input, with all of a strip's loads in flight together.
    cols = cols // ALIGN * ALIGN
    row, col = strips_of(tl.program_id(0), cols, BLOCK, ROWS)
    wide = col[:, None] + tl.arange(0, 4)
    pivot = pivot_of(source, row, col, cols, top, bottom, left, right)
    sums, squares = tl.zeros((BLOCK, 4), tl.float32), tl.zeros((BLOCK, 4), tl.float32)
    for i in tl.static_range(ROWS):
        at = (row + i)[:, None]
        inside = (at >= top) & (at < bottom)
        j = tl.load(source + at * cols + wide, mask=inside & (wide < cols), other=0)
        deviation = tl.where(inside, j - pivot[:, None], 0)
        sums += deviation
        squares += deviation * deviation
    merge(moments, sums, squares, pivot, row, col, top, bottom, left, right, ROWS)


@triton.jit(do_not_specialize=["step", "rows", "cols", *REGION])
def diffuse(
    source,
    target,
    moments,
    step,
    rate,
    rows,
    cols,
    top,
    bottom,
    left,
    right,
    BLOCK: tl.constexpr,
    ROWS: tl.constexpr,
    ALIGN: tl.constexpr,
    AHEAD: tl.constexpr,
):
    # A program walks down its strips with a few rows in registers, loading AHEAD rows early. It
    # updates them and gathers the next iteration's statistics, so a pixel is read and written once.
    cols = cols // ALIGN * ALIGN  # Tells the compiler how wide a load may be.
    # Each pass starts where the last one ended, since those rows are still in the cache.
    program = tl.where(step % 2 == 1, tl.program_id(0), tl.num_programs(0) - 1 - tl.program_id(0))
    row, col = strips_of(program, cols, BLOCK, ROWS)
    wide = col[:, None] + tl.arange(0, 4)
    j = ()  # type: tuple[Any, ...]
    for i in tl.static_range(AHEAD + 2):
        j += (load(source, row + (i - 1), col, rows, cols),)
    pivot = pivot_of(source, row, col, cols, top, bottom, left, right)
    speckle = speckle_of(moments + 3 * step, (bottom - top) * (right - left))
    flat, steep = speckle / (1 + speckle), 1 / (speckle * (1 + speckle))

    sums, squares = tl.zeros((BLOCK, 4), tl.float32), tl.zeros((BLOCK, 4), tl.float32)
    inflow = tl.zeros((BLOCK, 4), tl.float32)  # Into the row above, from all sides but the south.
    for i in tl.static_range(ROWS + 1):
        if i + AHEAD <= ROWS:
            j += (load(source, row + (i + AHEAD + 1), col, rows, cols),)
        above, below = j[i][1], j[i + 2][1]
        before, here, after, beyond = j[i + 1]
        if ALIGN < 4:
            here = tl.where(wide < cols, here, after[:, None])
        first, second, third, fourth = columns(here)
        west, east = tile_of(before, first, second, third), tile_of(second, third, fourth, after)
        c = coefficient(here, above, below, west, east, flat, steep)
        c_after = coefficient(after, j[i][2], j[i + 2][2], fourth, beyond, flat, steep)
        if i > 0:
            smooth, at = above + rate * (inflow - c * (above - here)), (row + (i - 1))[:, None]
            tl.store(target + at * cols + wide, smooth, mask=(at < rows) & (wide < cols))
            deviation = tl.where((at >= top) & (at < bottom), smooth - pivot[:, None], 0)
            sums += deviation
            squares += deviation * deviation
        _, c_second, c_third, c_fourth = columns(c)
        c_east = tile_of(c_second, c_third, c_fourth, c_after)
        inflow = c * ((above - here) + (west - here)) - c_east * (here - east)
    merge(moments + 3 * step + 3, sums, squares, pivot, row, col, top, bottom, left, right, ROWS)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {
        "spare": Buffer(shape_of(job)),
        "moments": Buffer((job.params.iterations + 1, 3), "float64"),
    }


def run(job: Job[Params]) -> dict[str, Any]:
    moments, (rows, cols) = job.arrays.moments, shape_of(job)
    region, rate = region_of(job.params, rows, cols), job.params.time_step / 4
    height, ahead = job.tuning["rows"], job.tuning["ahead"]
    strips = blocks(rows, height) * blocks(cols, 4)
    block = interpreter_block(job.tuning["block"], strips)
    programs, warps = blocks(strips, block), block // 32
    corner, count = region.top * cols + region.left, moments.numel()
    layout = (cols, *region, block, height, math.gcd(cols, 4))
    iterate = TritonLauncher(diffuse, num_warps=warps)
    for source, target, spare in channels(job):
        begin[(blocks(count, block),)](source, moments, count, corner, block)
        statistics[(programs,)](source, moments, *layout, num_warps=warps)
        for step in range(job.params.iterations):
            iterate(programs, source, target, moments, step, rate, rows, *layout, ahead)
            source, target, spare = target, spare, target
    return untouched(job)
