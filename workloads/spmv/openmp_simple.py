"""One loop over the rows, shared among the threads."""

from crosskernel.kit import Job, OpenMP, dtypes

from .workload import Params

kernels = OpenMP(__file__)


def run(job: Job[Params]) -> None:
    a = job.arrays
    kernels(T=dtypes.to_c(a.y.dtype)).multiply(a.starts, a.columns, a.values, a.x, a.y, len(a.y))
