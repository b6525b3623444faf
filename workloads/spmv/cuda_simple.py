"""A thread per row."""

from crosskernel.kit import Job, Kernels, blocks, dtypes

from .workload import Params

TUNABLE = {"block": (256, 128, 512, 1024)}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> None:
    a, block = job.arrays, job.tuning["block"]
    multiply = kernels(T=dtypes.to_cuda(a.y.dtype)).multiply[blocks(len(a.y), block), block]
    multiply(a.starts, a.columns, a.values, a.x, a.y, len(a.y))
