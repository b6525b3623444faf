"""Equal tiles of rows and entries, multiplied in order and then summed from shared memory."""

import taichi as ti

from crosskernel.kit import Buffer, Job, TaichiLauncher, dtypes

from .tiles import count_tiles
from .workload import Params

# A thread multiplies `each` entries. The block's products must fit in 48 KiB of shared memory.
TUNABLE = {"block": (256, 64, 128, 512), "each": (8, 4, 6)}
GPU_ONLY = True
EVERY_LANE = 0xFFFFFFFF
Array, Constant = ti.types.ndarray(ndim=1), ti.template()


# An iteration owns one row, and tells each tile that begins in it. The last row is also the first
# of a tile past the end, so that every tile has a next one.
@TaichiLauncher
@ti.kernel
def partition(starts: Array, first_rows: Array, y: Array, SIZES: Constant):
    ROWS, _, TILES, BLOCK, EACH = ti.static(SIZES)
    TILE = ti.static(BLOCK * EACH)
    for row in range(ROWS):
        begin, end = (starts[row] + row + TILE - 1) // TILE, (starts[row + 1] + row) // TILE
        for tile in range(begin, ti.select(row == ROWS - 1, TILES, end) + 1):
            first_rows[tile] = row
            if tile == begin:
                y[row] = 0


@ti.func
def shuffled(value, gap, T: Constant):
    """The value of the lane `gap` away. Taichi shuffles only 32 bits at a time."""
    bits = ti.bit_cast(ti.f64(value), ti.u64)
    low = ti.simt.warp.shfl_xor_i32(ti.u32(EVERY_LANE), ti.i32(bits), gap)
    high = ti.simt.warp.shfl_xor_i32(ti.u32(EVERY_LANE), ti.i32(bits >> 32), gap)
    return ti.cast(ti.bit_cast(ti.u64(ti.u32(high)) << 32 | ti.u64(ti.u32(low)), ti.f64), T)


# A block owns one tile of the merge path (see tiles.py), so every block has the same work. First
# its threads multiply the tile's entries, in order and whatever their rows, which coalesces the
# loads and keeps many in flight. Then they sum each row's products from shared memory. A tile's
# first and last rows may be shared with its neighbours, so they are zeroed and then added to.
@TaichiLauncher
@ti.kernel
def multiply(
    starts: Array,
    columns: Array,
    values: Array,
    x: Array,
    y: Array,
    first_rows: Array,
    T: Constant,
    SIZES: Constant,
):
    _, ENTRIES, TILES, BLOCK, EACH = ti.static(SIZES)
    TILE = ti.static(BLOCK * EACH)
    ti.loop_config(block_dim=BLOCK)
    for thread in range(TILES * BLOCK):
        products = ti.simt.block.SharedArray((TILE,), T)
        tile, own = int(ti.u32(thread) // BLOCK), thread & (BLOCK - 1)
        first, last = first_rows[tile], first_rows[tile + 1]
        begin, end = tile * TILE - first, ti.min((tile + 1) * TILE - last, ENTRIES)
        # Past the end, read the last entry again: a branch would keep the loads from overlapping.
        at = [ti.min(begin + k * BLOCK + own, ti.max(end - 1, 0)) for k in ti.static(range(EACH))]
        column = [columns[at[k]] for k in ti.static(range(EACH))]
        value = [values[at[k]] for k in ti.static(range(EACH))]
        factor = [x[column[k]] for k in ti.static(range(EACH))]
        for k in ti.static(range(EACH)):
            products[k * BLOCK + own] = value[k] * factor[k]
        ti.simt.block.sync()

        # The fewer rows the tile has, the more lanes share each: a power of two, up to a warp.
        shift = 0
        for k in ti.static(range(1, 6)):
            shift += ti.select(last - first < BLOCK >> k, 1, 0)
        lane, top = own & ((1 << shift) - 1), first
        while top <= last:
            row, total = top + (own >> shift), ti.cast(0, T)
            if row <= last:
                i, stop = ti.max(starts[row], begin) + lane, ti.min(starts[row + 1], end)
                while i < stop:
                    total += products[i - begin]
                    i += 1 << shift
            for k in range(shift):
                total += shuffled(total, 1 << k, T)
            if lane == 0:
                if (row == first) | (row == last):
                    ti.atomic_add(y[row], total)
                elif row < last:
                    y[row] = total
            top += BLOCK >> shift
        ti.simt.block.sync()  # The block's next tile overwrites the products.


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    tiles = count_tiles(job, job.tuning["block"] * job.tuning["each"])
    return {"first_rows": Buffer(tiles + 1, "int32")}


def run(job: Job[Params]) -> None:
    a, element = job.arrays, dtypes.to_taichi(job.dtypes["y"])
    tiles = a.first_rows.shape[0] - 1
    sizes = a.y.shape[0], a.values.shape[0], tiles, job.tuning["block"], job.tuning["each"]
    with job.stage("partition"):
        partition(a.starts, a.first_rows, a.y, sizes)
    with job.stage("multiply"):
        multiply(a.starts, a.columns, a.values, a.x, a.y, a.first_rows, element, sizes)
