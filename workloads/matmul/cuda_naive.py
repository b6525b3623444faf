"""A thread for each element of c, reading its row and its column from global memory."""

from crosskernel.kit import Job, Kernels, blocks, dtypes

from .workload import Params

TUNABLE = {"tile": (16, 8, 32)}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> None:
    a, b, c, tile = job.arrays.a, job.arrays.b, job.arrays.c, job.tuning["tile"]
    (m, k), n = a.shape, b.shape[1]
    # The grid is one-dimensional, because its y dimension allows only 65,535 blocks.
    tiles = blocks(m, tile) * blocks(n, tile)
    compiled = kernels(T=dtypes.to_cuda(c.dtype), TILE=tile)
    compiled.multiply[tiles, (tile, tile)](a, b, c, m, n, k)
