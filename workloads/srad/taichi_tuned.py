"""One launch an iteration and several a call: a warp takes a tile through all three stages."""

from typing import Any

import taichi as ti

from crosskernel.core.job import Job
from crosskernel.core.problem import Buffer

from .channels import channels, shape_of, untouched
from .workload import Params, region_of

GPU_ONLY = True
# A tile reads three rows more than it writes, and each row costs a register. A call costs as much
# as several iterations on a small image, but each iteration in its batch is compiled separately.
TUNABLE = {"rows": (16, 8, 12, 24), "width": (1, 2, 4), "batch": (4, 2, 10), "waves": (2, 8, 4, 16, 32), "span": (29, 28)}
BLOCK = 512
LEAST_SPECKLE = 1e-36  # Stands for q0² = 0: c is too small to change any J.

Image = ti.types.ndarray(ti.f32, 2)
Moments = ti.types.ndarray(ti.f64, 2)
Region = ti.types.vector(4, ti.i32)


@ti.func
def clamp(index, start, stop):
    return ti.min(ti.max(index, start), stop - 1)


@ti.func
def pivot_of(image: ti.template(), row, col, region):
    # A strip's float32 sums are about the nearest pixel of the region, so they do not cancel.
    top, bottom, left, right = region
    return image[clamp(row, top, bottom), clamp(col, left, right)]


@ti.func
def tally(j, pivot, origin, row, region, counted):
    # The sums of J − origin and its square over a column's rows in the region, in float64.
    top, bottom, _, _ = region
    start, stop = clamp(top - row, 0, j.n + 1), clamp(bottom - row, 0, j.n + 1)
    stop = ti.select(counted, stop, start)
    inside, own, squares = (1 << stop) - (1 << start), 0.0, 0.0  # A bit for each row.
    for i in ti.static(range(j.n)):
        deviation = ti.select(inside & (1 << i), j[i] - pivot, 0)
        own += deviation
        squares += deviation * deviation
    shift = pivot - origin
    first = own + (stop - start) * shift
    return ti.Vector([first, squares + shift * (own + first)])


@ti.func
def merge(moments: ti.template(), step, sums, thread):
    parts, t = ti.simt.block.SharedArray((2, BLOCK), ti.f64), thread & (BLOCK - 1)
    parts[0, t], parts[1, t] = sums
    ti.simt.block.sync()
    for level in ti.static(range(1, BLOCK.bit_length())):
        if t < BLOCK >> level:
            for k in ti.static(range(2)):
                parts[k, t] = parts[k, t] + parts[k, t + (BLOCK >> level)]
        ti.simt.block.sync()
    if t < 2 and parts[t, 0] != 0:
        ti.atomic_add(moments[step, t + 1], parts[t, 0])
    ti.simt.block.sync()


@ti.func
def speckle_of(moments: ti.template(), step, area):
    own = moments[step, 1]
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
def to_west(line):
    # Each pixel's neighbour. At the edge of a strip, the next lane holds it.
    edge = ti.simt.warp.shfl_up_f32(ti.u32(0xFFFFFFFF), line[line.n - 1], 1)
    return ti.Vector([edge] + [line[k] for k in ti.static(range(line.n - 1))])


@ti.func
def to_east(line):
    edge = ti.simt.warp.shfl_down_f32(ti.u32(0xFFFFFFFF), line[0], 1)
    return ti.Vector([line[k] for k in ti.static(range(1, line.n))] + [edge])


@ti.func
def load(source: ti.template(), row, col, count: ti.template()):
    # Rows of one column, clamped. A flat index saves a multiplication for each.
    rows, cols = source.shape
    first = clamp(col, 0, cols)
    last, at = first + (rows - 1) * cols, first + row * cols
    j = ti.Vector.zero(ti.f32, count)
    j[0] = source[0, ti.max(at, first)]
    for i in ti.static(range(1, count)):
        at = ti.min(at + cols, last)
        j[i] = source[0, at]
    return j


@ti.func
def store(target: ti.template(), row, col, column):
    # From the bottom up: rows beyond the image land on its last row, whose own value comes later.
    rows, cols = target.shape
    first, last = row * cols + col, (rows - 1) * cols + col
    for i in ti.static(range(column.n - 1, -1, -1)):
        target[0, ti.min(first + i * cols, last)] = column[i]


@ti.kernel
def statistics(source: Image, moments: Moments, region: Region, threads: ti.template(), height: ti.template(), count: ti.template()):
    # Every iteration has moments of its own: an origin, and the sums of J − origin and its square.
    for step in range(count):
        moments[step, 0], moments[step, 1], moments[step, 2] = source[region[0], region[2]], 0, 0
    # A thread takes columns of the input's region, with all of a column's loads in flight together.
    ti.loop_config(block_dim=BLOCK)
    for thread in range(threads):
        top, bottom, left, right = region
        strip, sums = thread, ti.Vector([0, 0], ti.f64)
        while strip < (right - left) * ((bottom - top + height - 1) // height):
            band = ti.raw_div(strip, right - left)
            row, col = top + band * height, left + strip - band * (right - left)
            j = load(source, row, col, height)
            sums += tally(j, j[0], moments[0, 0], row, region, True)
            strip += threads
        merge(moments, 0, sums, thread)


@ti.func
def diffuse_tile(source: ti.template(), target: ti.template(), row, col, owned, flat, steep, rate, origin, region, height: ti.template(), width: ti.template()):
    j = ti.Matrix.cols([load(source, row - 1, col + k, height + 3) for k in ti.static(range(width))])
    pivot = pivot_of(source, row, col, region)
    smooth, inflow = j[:height, :], j[0, :]
    for i in ti.static(range(height + 1)):
        north, here, south = j[i, :], j[i + 1, :], j[i + 2, :]
        west, east = to_west(here), to_east(here)
        c = coefficient(here, north, south, west, east, flat, steep)
        if ti.static(i > 0):
            smooth[i - 1, :] = north + rate * (inflow - c * (north - here))
        inflow = c * ((north - here) + (west - here)) - to_east(c) * (here - east)
    sums = ti.Vector([0, 0], ti.f64)
    for k in ti.static(range(width)):
        counted = owned & (col + k >= region[2]) & (col + k < region[3])
        sums += tally(smooth[:, k], pivot, origin, row, region, counted)
    cols = source.shape[1]
    if owned & (col < cols):
        for k in ti.static(range(width - 1, -1, -1)):
            store(target, row, ti.min(col + k, cols - 1), smooth[:, k])
    return sums


@ti.func
def iterate(source: ti.template(), target: ti.template(), moments: ti.template(), step, rate, region, thread, threads: ti.template(), height: ti.template(), width: ti.template(), span: ti.template()):
    rows, cols = source.shape
    speckle = speckle_of(moments, step, (region[1] - region[0]) * (region[3] - region[2]))
    flat, steep = speckle / (1 + speckle), 1 / (speckle * (1 + speckle))
    across = (cols + span * width - 1) // (span * width)
    tiles, lane = across * ((rows + height - 1) // height), thread & 31
    turn, sums, origin = thread >> 5, ti.Vector([0, 0], ti.f64), moments[step, 0]
    while turn < tiles:
        tile = ti.select(step & 1, turn, tiles - 1 - turn)
        band = ti.raw_div(tile, across)
        col = ((tile - band * across) * span + lane - 1) * width
        sums += diffuse_tile(source, target, band * height, col, (lane >= 1) & (lane <= span), flat, steep, rate, origin, region, height, width)
        turn += threads >> 5
    merge(moments, step + 1, sums, thread)


@ti.kernel
def diffuse(source: Image, target: Image, spare: Image, moments: Moments, first: ti.i32, rate: ti.f32, region: Region, threads: ti.template(), height: ti.template(), width: ti.template(), span: ti.template(), batch: ti.template()):
    for turn in ti.static(range(batch)):
        ti.loop_config(block_dim=BLOCK)
        for thread in range(threads):
            if first + turn < moments.shape[0] - 1:
                if ti.static(turn == 0):
                    iterate(source, target, moments, first + turn, rate, region, thread, threads, height, width, span)
                elif ti.static(turn % 2):
                    iterate(target, spare, moments, first + turn, rate, region, thread, threads, height, width, span)
                else:
                    iterate(spare, target, moments, first + turn, rate, region, thread, threads, height, width, span)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {
        "spare": Buffer(shape_of(job)),
        "moments": Buffer((job.params.iterations + 1, 3), "float64"),
    }


def run(job: Job[Params]) -> dict[str, Any]:
    moments, height, batch = job.arrays.moments, job.tuning["rows"], job.tuning["batch"]
    region, rate = region_of(job.params, *shape_of(job)), job.params.time_step / 4
    threads = job.hardware.processors * job.tuning["waves"] * BLOCK
    width = job.tuning["width"]
    span = job.tuning["span"] if width == 1 else 30
    for source, target, spare in channels(job):
        statistics(source, moments, region, threads, 16, job.params.iterations + 1)
        for step in range(0, job.params.iterations, batch):
            diffuse(source, target, spare, moments, step, rate, region, threads, height, width, span, batch)
            source = spare
    return untouched(job)
