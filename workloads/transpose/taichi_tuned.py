"""A padded tile in shared memory, with all of a thread's loads issued before any is used."""

import taichi as ti

from crosskernel.kit import MAX_ELEMENTS, Buffer, Job, TaichiLauncher, Unavailable, blocks, dtypes

from .workload import Params

# A tile of 128 would not fit in the 48 KiB of shared memory that a block may declare.
TUNABLE = {"tile": (64, 16, 32), "block_rows": (8, 2, 4, 16)}
GPU_ONLY = True
Matrix, Constant = ti.types.ndarray(ndim=2), ti.template()


# A block owns a TILE × TILE square, and transposes it in shared memory, so that both its reads and
# its writes go along rows. The speed depends on how many bytes are being loaded at once. Taichi has
# no vector loads, so a thread issues all its STEPS small loads before it uses any.
#
# The sizes are compile-time constants, which makes the divisions cheap. `matrix[0, i]` indexes a
# matrix as a flat array, which saves fetching its shape from memory.
@TaichiLauncher
@ti.kernel
def transpose(source: Matrix, target: Matrix, tiles: ti.u32, T: Constant, SIZES: Constant):
    ROWS, COLUMNS, TILE, BLOCK_ROWS, TURNS = ti.static(SIZES)
    DOWN, ACROSS = ti.static(blocks(ROWS, TILE), blocks(COLUMNS, TILE))
    BLOCK, STEPS = ti.static(TILE * BLOCK_ROWS, TILE // BLOCK_ROWS)
    ti.loop_config(block_dim=BLOCK)
    for thread in range(DOWN * ACROSS * BLOCK):
        # An odd row length spreads each column over all 32 banks of shared memory.
        tile = ti.simt.block.SharedArray((TILE, TILE + 1), T)
        x, y = int(ti.u32(thread) % TILE), int(ti.u32(thread) % BLOCK // TILE)
        # `place` numbers the tiles down the source's columns, so that consecutive blocks write side
        # by side in the target.
        place = ti.u32(thread) // BLOCK
        for _ in range(TURNS):
            top, left = int(place % DOWN) * TILE, int(place // DOWN) * TILE
            values = ti.Vector.zero(T, STEPS)
            for step in ti.static(range(STEPS)):
                # Past an edge, read the edge again: a branch would keep the loads from overlapping.
                row = ti.min(top + y + step * BLOCK_ROWS, ROWS - 1)
                column = ti.min(left + x, COLUMNS - 1)
                values[step] = source[0, row * COLUMNS + column]
            for step in ti.static(range(STEPS)):
                tile[y + step * BLOCK_ROWS, x] = values[step]
            ti.simt.block.sync()
            # Store the tile's columns as rows of the target.
            for step in ti.static(range(STEPS)):
                row, column = top + x, left + y + step * BLOCK_ROWS
                if (row < ROWS) & (column < COLUMNS):
                    target[0, column * ROWS + row] = tile[x, y + step * BLOCK_ROWS]
            ti.simt.block.sync()  # The next turn, or the block's next square, overwrites the tile.
            # A repeat of the transpose moves on to the next tile. `tiles` is a run-time value: if
            # the compiler knew that there was only one, it could do the work once for all turns.
            place = (place + 1) % tiles


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    (rows, columns), tile = job.shapes["source"], job.tuning["tile"]
    threads = blocks(rows, tile) * blocks(columns, tile) * tile * job.tuning["block_rows"]
    if threads > MAX_ELEMENTS:
        raise Unavailable(
            f"so thin a matrix takes {threads:,} threads, and Taichi can count {MAX_ELEMENTS:,}",
            "use --variant=simple",
        )
    return {}


def run(job: Job[Params]) -> None:
    source, target = job.arrays.source, job.arrays.target
    rows, columns = source.shape
    tile, block_rows = job.tuning["tile"], job.tuning["block_rows"]
    tiles = blocks(rows, tile) * blocks(columns, tile)
    element = dtypes.to_taichi(job.dtypes["source"])
    sizes = rows, columns, tile, block_rows, job.params.turns
    for _ in range(job.params.launches):
        transpose(source, target, tiles, element, sizes)
