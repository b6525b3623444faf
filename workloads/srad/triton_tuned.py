"""One kernel an iteration: a program takes its strips through all three stages in registers.

A strip is ROWS × 4 pixels. A program owns BLOCK strips, one for each thread, and walks down them
together, so a tile here is BLOCK × 4: one row of every strip. It computes c, updates J, and adds
the new J to the next iteration's statistics. So c never goes to memory.

Triton has no warp shuffles, so each strip loads its own halo, the pixels just outside it.
"""

import math
from typing import Any

import triton
import triton.language as tl

from crosskernel.kit import Buffer, Job, TritonLauncher, blocks, interpreter_block

from .channels import channels, shape_of, untouched
from .workload import Params, region_of

# block: strips in a program.
# rows: the height of a strip. A strip reads three more rows than it writes, so tall strips waste
# less, but they leave fewer threads to fill the GPU.
# ahead: how many rows early a load is issued, to hide its latency. Each costs seven registers.
TUNABLE = {"block": (128, 64, 256), "rows": (8, 4, 16), "ahead": (4, 2, 3)}
# The floor of q0², which is 0 for a constant region. It avoids a division by zero, and makes c too
# small to change any pixel.
LEAST_SPECKLE = tl.constexpr(1e-36)
REGION = ("top", "bottom", "left", "right")


@triton.jit
def strips_of(program, cols, BLOCK: tl.constexpr, ROWS: tl.constexpr):
    # The row and column of the top left pixel of each of the program's strips.
    strip, across = program * BLOCK + tl.arange(0, BLOCK), (cols + 3) // 4
    return strip // across * ROWS, strip % across * 4


@triton.jit
def columns(tile):
    # Splits a tile into its four columns. Triton cannot shift a tile sideways, so the west and east
    # neighbours are made by splitting it and joining the columns one place along. That costs
    # nothing, since a strip's four values are registers of one thread.
    even, odd = tl.split(tl.reshape(tile, tile.shape[0], 2, 2))
    first, third = tl.split(even)
    second, fourth = tl.split(odd)
    return first, second, third, fourth


@triton.jit
def tile_of(first, second, third, fourth):
    # Joins four columns into a tile: the inverse of columns().
    return tl.reshape(tl.join(tl.join(first, third), tl.join(second, fourth)), first.shape[0], 4)


@triton.jit
def pivot_of(image, row, col, cols, top, bottom, left, right):
    # A variance from plain float32 sums of J and J² would lose its digits to cancellation. So a
    # strip sums J − pivot and its square, where the pivot is the nearest pixel of the region.
    row = tl.minimum(tl.maximum(row, top), bottom - 1)
    return tl.load(image + row * cols + tl.minimum(tl.maximum(col, left), right - 1))


@triton.jit
def merge(moments, sums, squares, pivot, row, col, top, bottom, left, right, ROWS: tl.constexpr):
    # Adds the sums of the program's strips to `moments`, dropping columns outside the region.
    tile_cols = col[:, None] + tl.arange(0, 4)
    inside = (tile_cols >= left) & (tile_cols < right)
    height = tl.maximum(tl.minimum(row + ROWS, bottom) - tl.maximum(row, top), 0)
    own_sum = tl.sum(tl.where(inside, sums, 0), 1).to(tl.float64)
    # Convert sums of J − pivot to sums of J − origin, in float64. All strips share the origin, so
    # their sums can then be added.
    shift = pivot.to(tl.float64) - tl.load(moments)
    moved_sum = own_sum + height * tl.sum(inside.to(tl.int32), 1) * shift
    moved_squares = tl.sum(tl.where(inside, squares, 0), 1) + shift * (own_sum + moved_sum)
    tl.atomic_add(
        moments + 1 + tl.arange(0, 2), tl.sum(tl.join(moved_sum, moved_squares), 0), sem="relaxed"
    )


@triton.jit
def speckle_of(moments, area):
    # q0² = variance/mean² over the region.
    offset = tl.load(moments + 1)
    total = area * tl.load(moments) + offset
    speckle = (area * tl.load(moments + 2) - offset * offset) / (total * total)
    return tl.maximum(speckle.to(tl.float32), LEAST_SPECKLE)


@triton.jit
def coefficient(j, north, south, west, east, flat, steep):
    # The coefficient c of the simple kernel, rearranged to divide only once:
    #   q² = variation/around²
    #   c = around²/(flat·around² + steep·variation)
    # where flat = q0²/(1 + q0²) and steep = 1/(q0²(1 + q0²)) are the same for every pixel.
    #
    # ds and de have their signs flipped. Each then equals the next pixel's dn or dw, so the
    # compiler can compute it once for both.
    dn, ds, dw, de = north - j, j - south, west - j, j - east
    total, around = (dn + dw) - (ds + de), (north + south) + (west + east)
    variation = 8 * (dn * dn + ds * ds + dw * dw + de * de) - total * total
    # This is √c. A reciprocal square root is one instruction, whereas Triton's division also
    # rescales its operands.
    root = around * tl.rsqrt(flat * around * around + steep * variation)
    return tl.minimum(root * root, 1)


@triton.jit
def load(source, row, col, rows, cols):
    # Loads one row of every strip, with its halo: one pixel to the west, and two to the east.
    # Beyond the image, the halo repeats the border.
    line = source + tl.minimum(tl.maximum(row, 0), rows - 1) * cols
    tile_cols = col[:, None] + tl.arange(0, 4)
    tile = tl.load(line[:, None] + tile_cols, mask=tile_cols < cols, other=1)
    before = tl.load(line + tl.maximum(col - 1, 0))
    after = tl.load(line + tl.minimum(col + 4, cols - 1))
    return before, tile, after, tl.load(line + tl.minimum(col + 5, cols - 1))


@triton.jit(do_not_specialize=["count", "corner"])
def begin(source, moments, count, corner, BLOCK: tl.constexpr):
    # Every iteration has its own three moments: an origin, and the sums of J − origin and of its
    # square. This zeroes the sums, and takes the region's first pixel as the origin.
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
    # The first iteration's statistics, which no earlier diffuse() has gathered. The loop is
    # unrolled, so that the latencies of a strip's loads overlap.
    cols = cols // ALIGN * ALIGN
    row, col = strips_of(tl.program_id(0), cols, BLOCK, ROWS)
    tile_cols = col[:, None] + tl.arange(0, 4)
    pivot = pivot_of(source, row, col, cols, top, bottom, left, right)
    sums, squares = tl.zeros((BLOCK, 4), tl.float32), tl.zeros((BLOCK, 4), tl.float32)
    for i in tl.static_range(ROWS):
        at = (row + i)[:, None]
        inside = (at >= top) & (at < bottom)
        j = tl.load(source + at * cols + tile_cols, mask=inside & (tile_cols < cols), other=0)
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
    # One iteration. It reads q0² from this step's moments, and gathers the next step's.
    #
    # ALIGN divides cols, so this line changes no value. It proves to the compiler that rows are
    # aligned, which allows vector loads.
    cols = cols // ALIGN * ALIGN
    # Alternate iterations go through the image in opposite directions, so that each starts on the
    # rows that the previous one has just left in the L2 cache.
    program = tl.where(step % 2 == 1, tl.program_id(0), tl.num_programs(0) - 1 - tl.program_id(0))
    row, col = strips_of(program, cols, BLOCK, ROWS)
    tile_cols = col[:, None] + tl.arange(0, 4)
    # The rows loaded so far: j[i] is what load() gave for row + i − 1. The loops are unrolled, so
    # the tuple lives in registers, and only the rows in use take up any.
    j = ()  # type: tuple[Any, ...]
    for i in tl.static_range(AHEAD + 2):
        j += (load(source, row + (i - 1), col, rows, cols),)
    pivot = pivot_of(source, row, col, cols, top, bottom, left, right)
    speckle = speckle_of(moments + 3 * step, (bottom - top) * (right - left))
    flat, steep = speckle / (1 + speckle), 1 / (speckle * (1 + speckle))

    sums, squares = tl.zeros((BLOCK, 4), tl.float32), tl.zeros((BLOCK, 4), tl.float32)
    # A pixel's update needs the c of the pixel to its south, so updates run one row behind the
    # coefficients. Meanwhile `inflow` holds what flows in from the north, west and east.
    inflow = tl.zeros((BLOCK, 4), tl.float32)
    for i in tl.static_range(ROWS + 1):
        if i + AHEAD <= ROWS:
            j += (load(source, row + (i + AHEAD + 1), col, rows, cols),)
        above, below = j[i][1], j[i + 2][1]
        before, here, after, beyond = j[i + 1]
        # The last strip of a row may overhang the image. Repeat the border pixel there.
        if ALIGN < 4:
            here = tl.where(tile_cols < cols, here, after[:, None])
        first, second, third, fourth = columns(here)
        west, east = tile_of(before, first, second, third), tile_of(second, third, fourth, after)
        # This row's coefficients, and one more for the pixel to the east of the strip.
        c = coefficient(here, above, below, west, east, flat, steep)
        c_after = coefficient(after, j[i][2], j[i + 2][2], fourth, beyond, flat, steep)
        # Finish the row above: add its flow from the south, store it and tally it.
        if i > 0:
            updated, at = above + rate * (inflow - c * (above - here)), (row + (i - 1))[:, None]
            tl.store(target + at * cols + tile_cols, updated, mask=(at < rows) & (tile_cols < cols))
            deviation = tl.where((at >= top) & (at < bottom), updated - pivot[:, None], 0)
            sums += deviation
            squares += deviation * deviation
        # Start this row's update.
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
