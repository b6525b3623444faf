"""A padded tile in shared memory, with all of a thread's loads under way at once."""

import taichi as ti

from crosskernel.core.errors import Unavailable
from crosskernel.core.job import Job, blocks
from crosskernel.core.problem import MAX_ELEMENTS, Buffer

from .workload import Params

TUNABLE = {"tile": (64, 16, 32), "block_rows": (4, 2, 8, 16)}
GPU_ONLY = True
Matrix, Constant = ti.types.ndarray(ti.f32, ndim=2), ti.template()


@ti.kernel
def transpose(
    source: Matrix,
    target: Matrix,
    tiles: ti.u32,
    turns: ti.u32,
    ROWS: Constant,
    COLUMNS: Constant,
    TILE: Constant,
    BLOCK_ROWS: Constant,
):
    BLOCK, STEPS, DOWN = ti.static(TILE * BLOCK_ROWS, TILE // BLOCK_ROWS, (ROWS + TILE - 1) // TILE)
    ti.loop_config(block_dim=BLOCK)
    for thread in range(tiles * BLOCK):
        tile = ti.simt.block.SharedArray((TILE, TILE + 1), ti.f32)
        x, y = thread & (TILE - 1), (thread & (BLOCK - 1)) // TILE
        for turn in range(turns):
            place = ti.u32(thread // BLOCK + turn) % tiles
            top, left = int(place % DOWN) * TILE, int(place // DOWN) * TILE
            values = ti.Vector.zero(ti.f32, STEPS)
            for step in ti.static(range(STEPS)):
                row = top + y + step * BLOCK_ROWS
                if row < ROWS and left + x < COLUMNS:
                    values[step] = source[0, row * COLUMNS + left + x]
            for step in ti.static(range(STEPS)):
                tile[y + step * BLOCK_ROWS, x] = values[step]
            ti.simt.block.sync()
            for step in ti.static(range(STEPS)):
                column = left + y + step * BLOCK_ROWS
                if column < COLUMNS and top + x < ROWS:
                    target[0, column * ROWS + top + x] = tile[x, y + step * BLOCK_ROWS]
            ti.simt.block.sync()  # The next turn overwrites the tile.


def run(job: Job[Params]) -> None:
    source, target = job.arrays.source, job.arrays.target
    rows, columns = source.shape
    tile, block_rows = job.tuning["tile"], job.tuning["block_rows"]
    tiles = blocks(rows, tile) * blocks(columns, tile)
    for _ in range(job.params.launches):
        transpose(source, target, tiles, job.params.turns, rows, columns, tile, block_rows)
