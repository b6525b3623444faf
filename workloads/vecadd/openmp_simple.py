"""One loop, shared among the threads."""

from crosskernel.kit import Job, OpenMP

from .workload import Params

kernels = OpenMP(__file__)


def run(job: Job[Params]) -> None:
    kernels.add(job.arrays.a, job.arrays.b, job.arrays.c, job.arrays.c.size)
