"""A larger padded tile, moved 16 bytes at a time, with all of a thread's loads under way."""

import math

from crosskernel.backends.cuda import Kernels
from crosskernel.core.job import Job, blocks

from .workload import Params

TUNABLE = {"tile": (64, 15, 16, 32), "block_rows": (16, 2, 4, 8, 15)}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> None:
    source, target = job.arrays.source, job.arrays.target
    rows, columns = source.shape
    tile, block_rows = job.tuning["tile"], job.tuning["block_rows"]
    width = math.gcd(4, tile, rows, columns)  # A pack must be aligned, and cross no edge.
    tiles = blocks(rows, tile) * blocks(columns, tile)  # All along x: y allows only 65,535.
    compiled = kernels(TILE=tile, BLOCK_ROWS=block_rows, WIDTH=width)
    transpose = compiled.transpose[tiles, (tile // width, block_rows)]
    for _ in range(job.params.launches):
        transpose(source, target, rows, columns, job.params.turns)
