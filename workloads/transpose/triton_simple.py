"""A program per tile, which the compiler turns in shared memory."""

import triton
import triton.language as tl

from crosskernel.kit import Job, blocks

from .workload import Params

FORCED_DIFFERENCE = "the compiler turns each tile in shared memory, so writes go along rows too"
TUNABLE = {"tile": (64, 16, 32, 128), "warps": (8, 2, 4, 16)}


# A program owns a TILE×TILE square: it loads rows of the source, and stores rows of the target.
# The compiler supplies what the CUDA rungs add by hand: shared memory, its layout, and wide loads.
@triton.jit
def transpose(source, target, rows, columns, TURNS: tl.constexpr, TILE: tl.constexpr):
    down = tl.cdiv(rows, TILE)
    for turn in range(TURNS):
        place = (tl.program_id(0) + turn) % tl.num_programs(0)
        row = place % down * TILE + tl.arange(0, TILE)[:, None]
        column = place // down * TILE + tl.arange(0, TILE)[None, :]
        inside = (row < rows) & (column < columns)
        tile = tl.load(source + row * columns + column, mask=inside)
        tl.store(target + column * rows + row, tile, mask=inside)


def run(job: Job[Params]) -> None:
    source, target = job.arrays.source, job.arrays.target
    rows, columns = source.shape
    tile, warps = job.tuning["tile"], job.tuning["warps"]
    tiles = blocks(rows, tile) * blocks(columns, tile)  # All along x: y allows only 65,535.
    for _ in range(job.params.launches):
        transpose[(tiles,)](source, target, rows, columns, job.params.turns, tile, num_warps=warps)
