"""A larger padded tile, moved 16 bytes at a time, with all of a thread's loads issued first."""

import math

from crosskernel.kit import Job, Kernels, blocks, dtypes

from .workload import Params

# A tile of 128 would not fit in the 48 KiB of shared memory that a block may declare.
TUNABLE = {"tile": (64, 15, 16, 32), "block_rows": (4, 2, 8, 15, 16)}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> None:
    source, target = job.arrays.source, job.arrays.target
    rows, columns = source.shape
    tile, block_rows = job.tuning["tile"], job.tuning["block_rows"]
    # A pack must be aligned, and cross no edge.
    pack = math.gcd(16 // source.itemsize, tile, rows, columns)
    block_rows *= pack  # A row takes fewer threads, so the same threads cover more rows.
    # The grid is one-dimensional, because its y dimension allows only 65,535 blocks.
    tiles = blocks(rows, tile) * blocks(columns, tile)
    element = dtypes.to_cuda(source.dtype)
    compiled = kernels(
        T=element, TILE=tile, BLOCK_ROWS=block_rows, PACK=pack, TURNS=job.params.turns
    )
    for _ in range(job.params.launches):
        compiled.transpose[tiles, (tile // pack, block_rows)](source, target, rows, columns)
