"""A parallel loop over the elements of c, each the sum of its own k products."""

from crosskernel.kit import Job, OpenMP, dtypes

from .workload import Params

kernels = OpenMP(__file__)


def run(job: Job[Params]) -> None:
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    kernels(T=dtypes.to_c(c.dtype)).multiply(a, b, c, *c.shape, len(b))
