"""One vectorised loop, on only as many threads as its length repays."""

from crosskernel.kit import Job, OpenMP, blocks, dtypes

from .workload import Params

THREAD_WORK = 1 << 15  # Elements. Fewer are added before another thread could start.
kernels = OpenMP(__file__)


def run(job: Job[Params]) -> None:
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    threads = min(job.hardware.processors, blocks(len(c), THREAD_WORK))
    kernels(T=dtypes.to_c(c.dtype)).add(a, b, c, len(c), threads)
