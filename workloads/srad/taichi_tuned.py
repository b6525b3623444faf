"""One launch an iteration, and several a call: a warp takes a tile through all three stages.

A thread owns a strip, here one column of `rows` pixels, and a warp's strips lie side by side to
form a tile. The thread loads its strip into registers and gets its west and east neighbours by warp
shuffles. It computes c, updates J, and adds the new J to the next iteration's statistics. So c
never goes to memory, and a pixel is read and written about once an iteration.
"""

from typing import Any, NamedTuple

import taichi as ti

from crosskernel.kit import Buffer, Job, TaichiLauncher

from .channels import channels, shape_of, untouched
from .workload import Params, region_of

GPU_ONLY = True
TUNABLE = {
    # Threads in a block. Taichi fits two blocks on a multiprocessor, so this caps the registers.
    "block": (512, 256),
    # The height of a strip. It reads three more rows than it writes, and each costs registers.
    "rows": (16, 8, 24),
    # Blocks launched for each multiprocessor. Their warps loop over the tiles.
    "blocks": (8, 2, 4, 16),
    # Iterations in one call from Python: an even number. Each is compiled separately.
    "batch": (4, 2, 10),
}
# Lanes of a warp that own a strip. The other three are the halo: they load and compute one column
# to the west of the tile and two to the east, for their neighbours, and store nothing.
SPAN = 29
# The floor of q0², which is 0 for a constant region. It avoids a division by zero, and makes c too
# small to change any pixel.
LEAST_SPECKLE = 1e-36

Image = ti.types.ndarray(ti.f32, 2)
Moments = ti.types.ndarray(ti.f64, 2)  # By iteration: an origin, Σ(J − origin), Σ(J − origin)².
Region = ti.types.vector(4, ti.i32)  # Top, bottom, left, right.


class Layout(NamedTuple):
    block: int
    rows: int
    blocks: int
    batch: int
    threads: int


@ti.func
def clamp(index, start, stop):
    return ti.min(ti.max(index, start), stop - 1)


@ti.func
def tally(strip, row, region, counted, pivot, origin):
    # One strip's contribution to the statistics, or zeros unless it is `counted`. A variance from
    # plain float32 sums of J and J² would lose its digits to cancellation. So a strip sums J −
    # pivot and its square, where the pivot is a nearby pixel of the region.
    start = clamp(region[0] - row, 0, strip.n + 1)
    stop = ti.select(counted, clamp(region[1] - row, 0, strip.n + 1), start)
    # Bit i of `inside` is set if the strip's row i is in the region.
    inside, own_sum, squares = (1 << stop) - (1 << start), 0.0, 0.0
    for i in ti.static(range(strip.n)):
        deviation = ti.select(inside & (1 << i), strip[i] - pivot, 0)
        own_sum += deviation
        squares += deviation * deviation
    # Convert sums of J − pivot to sums of J − origin, in float64. All strips share the origin, so
    # their sums can then be added.
    shift = pivot - origin
    moved_sum = own_sum + (stop - start) * shift
    return ti.Vector([moved_sum, squares + shift * (own_sum + moved_sum)])


@ti.func
def merge(moments: ti.template(), step, sums, thread, block: ti.template()):
    # Adds the sums of the whole block to moments[step]: a tree reduction in shared memory, then one
    # atomic for each of the two sums. Every thread of the block must call it.
    parts, t = ti.simt.block.SharedArray((2, block), ti.f64), thread & (block - 1)
    parts[0, t], parts[1, t] = sums
    ti.simt.block.sync()
    for level in ti.static(range(1, block.bit_length())):
        if t < block >> level:
            for k in ti.static(range(2)):
                parts[k, t] = parts[k, t] + parts[k, t + (block >> level)]
        ti.simt.block.sync()
    if t < 2:
        ti.atomic_add(moments[step, t + 1], parts[t, 0])
    ti.simt.block.sync()


@ti.func
def speckle_of(moments: ti.template(), step, region):
    # q0² = variance/mean² over the region.
    area, offset = (region[1] - region[0]) * (region[3] - region[2]), moments[step, 1]
    total = area * moments[step, 0] + offset
    return ti.max(
        ti.f32((area * moments[step, 2] - offset * offset) / (total * total)), LEAST_SPECKLE
    )


@ti.func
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
    squared = around * around
    return ti.min(squared / (flat * squared + steep * variation), 1)


@ti.func
def from_west(value):
    # The value that the lane to the west holds. It is shuffled as an integer, because adding the
    # results of two float shuffles aborts Taichi 1.7's compiler.
    bits = ti.simt.warp.shfl_up_i32(ti.u32(0xFFFFFFFF), ti.bit_cast(value, ti.i32), 1)
    return ti.bit_cast(bits, ti.f32)


@ti.func
def from_east(value):
    bits = ti.simt.warp.shfl_down_i32(ti.u32(0xFFFFFFFF), ti.bit_cast(value, ti.i32), 1)
    return ti.bit_cast(bits, ti.f32)


@ti.func
def load(source: ti.template(), row, col, count: ti.template()):
    # Loads `count` rows of one column, repeating the border beyond the image. `source[0, at]`
    # indexes the image as a flat array, which saves a multiplication for each row.
    rows, cols = source.shape
    first = clamp(col, 0, cols)
    last, at = first + (rows - 1) * cols, first + row * cols
    strip = ti.Vector.zero(ti.f32, count)
    strip[0] = source[0, ti.max(at, first)]
    for i in ti.static(range(1, count)):
        at = ti.min(at + cols, last)
        strip[i] = source[0, at]
    return strip


@ti.func
def store(target: ti.template(), row, col, strip):
    # Stores a strip without a branch. Rows below the image are clamped to its last row. The loop
    # goes upwards, so that row's true value is stored after them and overwrites them.
    rows, cols = target.shape
    first, last = row * cols + col, rows - 1 - row
    for i in ti.static(range(strip.n - 1, -1, -1)):
        target[0, first + ti.min(i, last) * cols] = strip[i]


@ti.func
def update(j, rate, flat, steep):
    # Returns a strip's new values. `j` has its old ones, with one row above and two below.
    #
    # A pixel's update needs the c of the pixel to its south, so updates run one row behind the
    # coefficients. Meanwhile `inflow` holds what flows in from the north, west and east.
    updated, inflow = ti.Vector.zero(ti.f32, j.n - 3), 0.0
    for i in ti.static(range(j.n - 2)):
        north, here, south = j[i], j[i + 1], j[i + 2]
        west, east = from_west(here), from_east(here)
        c = coefficient(here, north, south, west, east, flat, steep)
        # Finish the row above, by adding its flow from the south.
        if ti.static(i > 0):
            updated[i - 1] = north + rate * (inflow - c * (north - here))
        inflow = c * ((north - here) + (west - here)) - from_east(c) * (here - east)
    return updated


@ti.func
def iterate(
    source: ti.template(),
    target: ti.template(),
    moments: ti.template(),
    step,
    rate,
    region,
    thread,
    layout: ti.template(),
):
    # One iteration. It reads q0² from moments[step], and gathers moments[step + 1]. The grid has a
    # fixed size, so each warp loops over tiles.
    height = ti.static(layout.rows)
    speckle, origin = speckle_of(moments, step, region), moments[step, 0]
    flat, steep = speckle / (1 + speckle), 1 / (speckle * (1 + speckle))
    rows, cols = source.shape
    across = (cols + SPAN - 1) // SPAN
    tiles, lane = across * ((rows + height - 1) // height), thread & 31
    turn, sums = thread >> 5, ti.Vector([0, 0], ti.f64)
    while turn < tiles:
        # Alternate iterations go through the image in opposite directions, so that each starts on
        # the rows that the previous one has just left in the L2 cache.
        tile = ti.select(step & 1, turn, tiles - 1 - turn)
        band = ti.raw_div(tile, across)
        row, col = band * height, (tile - band * across) * SPAN + lane - 1
        owned = (lane >= 1) & (lane <= SPAN) & (col < cols)
        j = load(source, row - 1, col, height + 3)
        pivot = source[clamp(row, region[0], region[1]), clamp(col, region[2], region[3])]
        updated = update(j, rate, flat, steep)
        # Halo lanes tally too, and count nothing. If the tally were under `if owned`, the compiler
        # would move the arithmetic into that branch, and run out of registers.
        counted = owned & (col >= region[2]) & (col < region[3])
        sums += tally(updated, row, region, counted, pivot, origin)
        if owned:
            store(target, row, col, updated)
        turn += layout.threads >> 5
    merge(moments, step + 1, sums, thread, layout.block)


@TaichiLauncher
@ti.kernel
def statistics(source: Image, moments: Moments, region: Region, layout: ti.template()):
    # Zero the sums, and take the region's first pixel as their origin. Every iteration has its own
    # moments, so nothing needs clearing between iterations.
    for thread in range(layout.block):
        step, origin = thread, source[region[0], region[2]]
        while step < moments.shape[0]:
            moments[step, 0], moments[step, 1], moments[step, 2] = origin, 0, 0
            step += layout.block
    # The first iteration's statistics, which no earlier iterate() has gathered. A thread issues all
    # the loads of a strip before it uses any, so that their latencies overlap.
    ti.loop_config(block_dim=layout.block)
    for thread in range(layout.threads):
        top, bottom, left, right = region
        index, sums = thread, ti.Vector([0, 0], ti.f64)
        while index < (right - left) * ((bottom - top + layout.rows - 1) // layout.rows):
            band = ti.raw_div(index, right - left)
            row, col = top + band * layout.rows, left + index - band * (right - left)
            strip = load(source, row, col, layout.rows)
            sums += tally(strip, row, region, True, strip[0], moments[0, 0])
            index += layout.threads
        merge(moments, 0, sums, thread, layout.block)


@TaichiLauncher
@ti.kernel
def diffuse(
    source: Image,
    target: Image,
    spare: Image,
    moments: Moments,
    first: ti.i32,
    rate: ti.f32,
    region: Region,
    layout: ti.template(),
):
    # Runs `batch` iterations. On a small image a call from Python costs several times as much as an
    # iteration. So this loop is unrolled into `batch` parallel loops, which Taichi launches one
    # after another without returning to Python. Those past the last iteration do nothing.
    for turn in ti.static(range(layout.batch)):
        ti.loop_config(block_dim=layout.block)
        for thread in range(layout.threads):
            step = first + turn
            if step < moments.shape[0] - 1:
                # After the first iteration, the image goes back and forth between two buffers.
                if ti.static(turn == 0):
                    iterate(source, target, moments, step, rate, region, thread, layout)
                elif ti.static(turn % 2):
                    iterate(target, spare, moments, step, rate, region, thread, layout)
                else:
                    iterate(spare, target, moments, step, rate, region, thread, layout)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {
        "spare": Buffer(shape_of(job)),
        "moments": Buffer((job.params.iterations + 1, 3), "float64"),
    }


def run(job: Job[Params]) -> dict[str, Any]:
    moments, tuning = job.arrays.moments, job.tuning
    region, rate = region_of(job.params, *shape_of(job)), job.params.time_step / 4
    layout = Layout(**tuning, threads=job.hardware.processors * tuning["blocks"] * tuning["block"])
    for source, target, spare in channels(job):
        statistics(source, moments, region, layout)
        for step in range(0, job.params.iterations, layout.batch):
            diffuse(source, target, spare, moments, step, rate, region, layout)
            source = spare
    return untouched(job)
