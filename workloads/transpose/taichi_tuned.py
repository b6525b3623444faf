"""A padded tile in shared memory, with all of a thread's loads under way at once."""

import taichi as ti

from crosskernel.kit import MAX_ELEMENTS, Buffer, Job, TaichiLauncher, Unavailable, blocks

from .workload import Params

# A tile of 128 would not fit in the 48 KiB of shared memory that a block may declare.
TUNABLE = {"tile": (64, 16, 32), "block_rows": (8, 2, 4, 16)}
GPU_ONLY = True
Matrix, Constant = ti.types.ndarray(ti.f32, ndim=2), ti.template()


# A block owns a TILE×TILE square, and turns it in padded shared memory. Taichi has no wide loads,
# so a thread asks for all of its column before it uses any. Every size is a constant, which makes
# the divisions cheap, and `[0, i]` indexes a matrix as flat, which spares fetching its shape.
@TaichiLauncher
@ti.kernel
def transpose(source: Matrix, target: Matrix, tiles: ti.u32, SIZES: Constant):
    ROWS, COLUMNS, TILE, BLOCK_ROWS, TURNS = ti.static(SIZES)
    DOWN, ACROSS = ti.static(blocks(ROWS, TILE), blocks(COLUMNS, TILE))
    BLOCK, STEPS = ti.static(TILE * BLOCK_ROWS, TILE // BLOCK_ROWS)
    ti.loop_config(block_dim=BLOCK)
    for thread in range(DOWN * ACROSS * BLOCK):
        tile = ti.simt.block.SharedArray((TILE, TILE + 1), ti.f32)
        x, y = int(ti.u32(thread) % TILE), int(ti.u32(thread) % BLOCK // TILE)
        place = ti.u32(thread) // BLOCK
        for _ in range(TURNS):
            top, left = int(place % DOWN) * TILE, int(place // DOWN) * TILE
            values = ti.Vector.zero(ti.f32, STEPS)
            for step in ti.static(range(STEPS)):
                # Past an edge, a thread reads the edge again: a test would hold up the loads.
                row = ti.min(top + y + step * BLOCK_ROWS, ROWS - 1)
                column = ti.min(left + x, COLUMNS - 1)
                values[step] = source[0, row * COLUMNS + column]
            for step in ti.static(range(STEPS)):
                tile[y + step * BLOCK_ROWS, x] = values[step]
            ti.simt.block.sync()
            for step in ti.static(range(STEPS)):
                row, column = top + x, left + y + step * BLOCK_ROWS
                if (row < ROWS) & (column < COLUMNS):
                    target[0, column * ROWS + row] = tile[x, y + step * BLOCK_ROWS]
            ti.simt.block.sync()  # The next turn, or the block's next square, overwrites the tile.
            place = (place + 1) % tiles  # Not a constant, or a lone tile's work could be hoisted.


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
    for _ in range(job.params.launches):
        transpose(source, target, tiles, (rows, columns, tile, block_rows, job.params.turns))
