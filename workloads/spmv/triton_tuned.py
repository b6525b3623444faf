"""Equal tiles of rows and entries: short rows side by side, and long ones one at a time."""

import triton
import triton.language as tl

from crosskernel.kit import Buffer, Job, blocks, interpreter_block

from .tiles import count_tiles
from .workload import Params

# A program loads `steps` × `lanes` entries from each of `rows` rows at once, into its registers.
TUNABLE = {"tile": (1024, 512, 2048), "rows": (8, 4, 16), "lanes": (8, 4, 16), "steps": (4, 2)}
LONG = tl.constexpr(64)  # A row with more entries would keep the rows beside it waiting.


# Each element of the block owns one tile, and finds the row that it begins in by a binary search.
# The last row is also the first of a tile past the end, so that every tile has a next one.
@triton.jit(do_not_specialize=["rows", "tiles"])
def partition(starts, first_rows, y, rows, tiles, TILE: tl.constexpr, BLOCK: tl.constexpr):
    tile = tl.minimum(tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tiles)
    row, span = tl.zeros((BLOCK,), tl.int32), rows
    while span > 1:
        middle = row + span // 2
        row = tl.where(tl.load(starts + middle) + middle <= tile * TILE, middle, row)
        span -= span // 2
    tl.store(first_rows + tile, row)
    tl.store(y + row, 0)


@triton.jit
def sum_terms(columns, values, x, i, stop, longest, STRIDE: tl.constexpr, STEPS: tl.constexpr):
    """Each element sums the terms i, i + STRIDE, ... before its `stop`, STEPS loads at a time."""
    sums = tl.zeros(i.shape, x.dtype.element_ty)
    while longest > 0:
        for _ in tl.static_range(STEPS):
            column = tl.load(columns + i, mask=i < stop, other=0)
            value = tl.load(values + i, mask=i < stop, other=0)
            sums += value * tl.load(x + column, mask=i < stop, other=0)
            i += STRIDE
        longest -= STEPS * STRIDE
    return sums


# A program owns one tile of the merge path (see tiles.py), so every program has the same work. It
# takes the tile's rows ROWS at a time. Triton has no shared memory in which to regroup products by
# row, so they are loaded in the shape that they are summed in. A tile's first and last rows may be
# shared with its neighbours, so they are zeroed and then added to.
@triton.jit
def multiply(
    starts,
    columns,
    values,
    x,
    y,
    first_rows,
    TILE: tl.constexpr,
    ROWS: tl.constexpr,
    LANES: tl.constexpr,
    STEPS: tl.constexpr,
):
    tile = tl.program_id(0)
    first, last = tl.load(first_rows + tile), tl.load(first_rows + tile + 1)
    begin, end = tile * TILE - first, (tile + 1) * TILE - last
    # The block is flat: with two axes, the compiler would lay out the gather from x differently
    # from the other loads, and pass every term through shared memory.
    WIDTH: tl.constexpr = ROWS * LANES
    own, top = tl.arange(0, WIDTH), first
    while top <= last:
        row, lane = top + own // LANES, own % LANES
        start = tl.maximum(tl.load(starts + row, mask=row <= last, other=0), begin)
        stop = tl.minimum(tl.load(starts + row + 1, mask=row <= last, other=0), end)
        long = stop - start > LONG
        stop = tl.where(long, start, stop)
        sums = sum_terms(columns, values, x, start + lane, stop, tl.max(stop - start), LANES, STEPS)
        next_long = tl.min(tl.where(long, row, last + 1))
        sums = tl.sum(sums.reshape(ROWS, LANES), 1, keep_dims=True)
        sums = sums.broadcast_to(ROWS, LANES).reshape(WIDTH)
        while next_long <= last:
            i = tl.maximum(tl.load(starts + next_long), begin)
            j = tl.minimum(tl.load(starts + next_long + 1), end)
            total = tl.sum(sum_terms(columns, values, x, i + own, j, j - i, WIDTH, STEPS))
            sums = tl.where(row == next_long, total, sums)
            next_long = tl.min(tl.where(long & (row > next_long), row, last + 1))
        tl.store(y + row, sums, mask=(lane == 0) & (first < row) & (row < last))
        shared = (lane == 0) & ((row == first) | (row == last))
        tl.atomic_add(y + row, sums, mask=shared, sem="relaxed")
        top += ROWS


def tile_size(job: Job[Params]) -> int:
    return interpreter_block(job.tuning["tile"], job.shapes["values"][0] // 2)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {"first_rows": Buffer(count_tiles(job, tile_size(job)) + 1, "int32")}


def run(job: Job[Params]) -> None:
    a, tuning, size = job.arrays, job.tuning, tile_size(job)
    rows, tiles = len(a.y), len(a.first_rows) - 1
    shape = size, interpreter_block(tuning["rows"], rows // 4, 4096), tuning["lanes"]
    with job.stage("partition"):
        partition[(blocks(tiles + 1, 128),)](a.starts, a.first_rows, a.y, rows, tiles, size, 128)
    with job.stage("multiply"):
        arrays = a.starts, a.columns, a.values, a.x, a.y, a.first_rows
        multiply[(tiles,)](*arrays, *shape, tuning["steps"], num_warps=1)
