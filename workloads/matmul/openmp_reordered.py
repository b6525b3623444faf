"""The loop over k moves outside the loop over columns, so that b is read along rows, in vectors."""

from crosskernel.kit import Job, OpenMP, dtypes

from .workload import Params

kernels = OpenMP(__file__)


def run(job: Job[Params]) -> None:
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    kernels(T=dtypes.to_c(c.dtype)).multiply(a, b, c, *c.shape, len(b))
