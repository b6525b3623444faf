"""One parallel loop, with an atomic addition for each byte."""

from crosskernel.kit import Job, OpenMP

from .workload import Params

kernels = OpenMP(__file__)


def run(job: Job[Params]) -> None:
    values, counts = job.arrays.values, job.arrays.counts
    kernels.histogram(values, counts, len(values))
