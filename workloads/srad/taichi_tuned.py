"""One launch an iteration, and several a call: a warp takes a tile through all three stages."""

from typing import Any, NamedTuple

import taichi as ti

from crosskernel.kit import Buffer, Job, TaichiLauncher

from .channels import channels, shape_of, untouched
from .workload import Params, region_of

GPU_ONLY = True
TUNABLE = {
    "block": (512, 256),  # Taichi fits two blocks to a multiprocessor, so this caps the registers.
    "rows": (16, 8, 24),  # A column reads three more than it writes, and each costs registers.
    "blocks": (8, 2, 4, 16),  # For each multiprocessor. They share the tiles.
    "batch": (4, 2, 10),  # Iterations a call, an even number. Each is compiled separately.
}
SPAN = 29  # Lanes that own a column. The halo is one column to the west and two to the east.
LEAST_SPECKLE = 1e-36  # Stands for q0² = 0: c is too small to change any J.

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
def tally(column, row, region, counted, pivot, origin):
    # A column's share of the statistics. Its float32 sums are about a nearby pixel of the region,
    # so they do not cancel, and they move to the common origin in float64.
    start = clamp(region[0] - row, 0, column.n + 1)
    stop = ti.select(counted, clamp(region[1] - row, 0, column.n + 1), start)
    inside, own, squares = (1 << stop) - (1 << start), 0.0, 0.0  # A bit for each row.
    for i in ti.static(range(column.n)):
        deviation = ti.select(inside & (1 << i), column[i] - pivot, 0)
        own += deviation
        squares += deviation * deviation
    shift = pivot - origin
    first = own + (stop - start) * shift
    return ti.Vector([first, squares + shift * (own + first)])


@ti.func
def merge(moments: ti.template(), step, sums, thread, block: ti.template()):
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
    area, own = (region[1] - region[0]) * (region[3] - region[2]), moments[step, 1]
    total = area * moments[step, 0] + own
    return ti.max(ti.f32((area * moments[step, 2] - own * own) / (total * total)), LEAST_SPECKLE)


@ti.func
def coefficient(j, north, south, west, east, flat, steep):
    # With q² = variation/around², c is around²/(flat·around² + steep·variation): one division.
    dn, ds, dw, de = north - j, j - south, west - j, j - east  # Neighbours share these.
    total, around = (dn + dw) - (ds + de), (north + south) + (west + east)
    variation = 8 * (dn * dn + ds * ds + dw * dw + de * de) - total * total
    squared = around * around
    return ti.min(squared / (flat * squared + steep * variation), 1)


@ti.func
def to_west(value):
    # As bits, since adding the results of two float shuffles aborts Taichi 1.7's compiler.
    bits = ti.simt.warp.shfl_up_i32(ti.u32(0xFFFFFFFF), ti.bit_cast(value, ti.i32), 1)
    return ti.bit_cast(bits, ti.f32)


@ti.func
def to_east(value):
    bits = ti.simt.warp.shfl_down_i32(ti.u32(0xFFFFFFFF), ti.bit_cast(value, ti.i32), 1)
    return ti.bit_cast(bits, ti.f32)


@ti.func
def load(source: ti.template(), row, col, count: ti.template()):
    # Rows of one column, clamped. A flat index saves a multiplication for each.
    rows, cols = source.shape
    first = clamp(col, 0, cols)
    last, at = first + (rows - 1) * cols, first + row * cols
    column = ti.Vector.zero(ti.f32, count)
    column[0] = source[0, ti.max(at, first)]
    for i in ti.static(range(1, count)):
        at = ti.min(at + cols, last)
        column[i] = source[0, at]
    return column


@ti.func
def store(target: ti.template(), row, col, column):
    # From the bottom up: rows beyond the image land on its last row, whose own value comes later.
    rows, cols = target.shape
    first, last = row * cols + col, rows - 1 - row
    for i in ti.static(range(column.n - 1, -1, -1)):
        target[0, first + ti.min(i, last) * cols] = column[i]


@ti.func
def smoothed(j, rate, flat, steep):
    # A column's new values, from its old ones with one row above them and two below.
    smooth, inflow = ti.Vector.zero(ti.f32, j.n - 3), 0.0
    for i in ti.static(range(j.n - 2)):
        north, here, south = j[i], j[i + 1], j[i + 2]
        west, east = to_west(here), to_east(here)
        c = coefficient(here, north, south, west, east, flat, steep)
        if ti.static(i > 0):  # The row above has its inflow from all sides but the south.
            smooth[i - 1] = north + rate * (inflow - c * (north - here))
        inflow = c * ((north - here) + (west - here)) - to_east(c) * (here - east)
    return smooth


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
    # A lane loads its whole column before it computes, and gets its neighbours by shuffles. The
    # outer lanes are the tile's halo. It gathers the next iteration's statistics on the way.
    height = ti.static(layout.rows)
    speckle, origin = speckle_of(moments, step, region), moments[step, 0]
    flat, steep = speckle / (1 + speckle), 1 / (speckle * (1 + speckle))
    rows, cols = source.shape
    across = (cols + SPAN - 1) // SPAN
    tiles, lane = across * ((rows + height - 1) // height), thread & 31
    turn, sums = thread >> 5, ti.Vector([0, 0], ti.f64)
    while turn < tiles:
        # Each pass starts where the last one ended, since those rows are still in the cache.
        tile = ti.select(step & 1, turn, tiles - 1 - turn)
        band = ti.raw_div(tile, across)
        row, col = band * height, (tile - band * across) * SPAN + lane - 1
        owned = (lane >= 1) & (lane <= SPAN) & (col < cols)
        j = load(source, row - 1, col, height + 3)
        pivot = source[clamp(row, region[0], region[1]), clamp(col, region[2], region[3])]
        smooth = smoothed(j, rate, flat, steep)
        # Tallied outside the branch: otherwise the arithmetic sinks into it, and registers spill.
        counted = owned & (col >= region[2]) & (col < region[3])
        sums += tally(smooth, row, region, counted, pivot, origin)
        if owned:
            store(target, row, col, smooth)
        turn += layout.threads >> 5
    merge(moments, step + 1, sums, thread, layout.block)


@TaichiLauncher
@ti.kernel
def statistics(source: Image, moments: Moments, region: Region, layout: ti.template()):
    # Every iteration has moments of its own, so none is cleared while another launch needs it.
    for thread in range(layout.block):
        step, origin = thread, source[region[0], region[2]]
        while step < moments.shape[0]:
            moments[step, 0], moments[step, 1], moments[step, 2] = origin, 0, 0
            step += layout.block
    # The statistics of the input, with all of a column's loads in flight together.
    ti.loop_config(block_dim=layout.block)
    for thread in range(layout.threads):
        top, bottom, left, right = region
        strip, sums = thread, ti.Vector([0, 0], ti.f64)
        while strip < (right - left) * ((bottom - top + layout.rows - 1) // layout.rows):
            band = ti.raw_div(strip, right - left)
            row, col = top + band * layout.rows, left + strip - band * (right - left)
            column = load(source, row, col, layout.rows)
            sums += tally(column, row, region, True, column[0], moments[0, 0])
            strip += layout.threads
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
    # Each parallel loop is a launch, made without going back to Python, where a call costs several
    # times what an iteration on a small image does. Launches past the last iteration do nothing.
    for turn in ti.static(range(layout.batch)):
        ti.loop_config(block_dim=layout.block)
        for thread in range(layout.threads):
            step = first + turn
            if step < moments.shape[0] - 1:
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
