"""Tiles taken along diagonals, against a queue at one memory partition."""

from crosskernel.kit import Job, Kernels, blocks, dtypes

from .workload import Params

TUNABLE = {"tile": (32, 15, 16, 64), "block_rows": (8, 2, 4, 15, 16)}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> None:
    source, target = job.arrays.source, job.arrays.target
    rows, columns = source.shape
    tile, block_rows = job.tuning["tile"], job.tuning["block_rows"]
    tiles = blocks(rows, tile) * blocks(columns, tile)  # All along x: y allows only 65,535.
    element = dtypes.to_cuda(source.dtype)
    compiled = kernels(T=element, TILE=tile, BLOCK_ROWS=block_rows, TURNS=job.params.turns)
    for _ in range(job.params.launches):
        compiled.transpose[tiles, (tile, block_rows)](source, target, rows, columns)
