"""Several threads share a row, so that their loads are coalesced."""

from crosskernel.kit import Job, Kernels, blocks, dtypes

from .workload import Params

TUNABLE = {"block": (256, 128, 512, 1024), "lanes": (8, 2, 4, 16, 32)}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> None:
    a, block, lanes = job.arrays, job.tuning["block"], job.tuning["lanes"]
    compiled = kernels(T=dtypes.to_cuda(a.y.dtype), LANES=lanes)
    grid = blocks(len(a.y), block // lanes)
    compiled.multiply[grid, block](a.starts, a.columns, a.values, a.x, a.y, len(a.y))
