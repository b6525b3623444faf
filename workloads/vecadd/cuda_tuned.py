"""A thread per 16 bytes of each array, moved in one access."""

from crosskernel.kit import Job, Kernels, blocks, dtypes

from .workload import Params

TUNABLE = {"block": (256, 64, 128, 512, 1024)}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> None:
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    count, block = len(c), job.tuning["block"]
    kernels(T=dtypes.to_cuda(c.dtype)).add[blocks(count, 16 // c.itemsize * block), block](
        a, b, c, count
    )
