"""A copy of the bins for each thread, by a reduction clause, so that no addition is atomic."""

from crosskernel.kit import Job, OpenMP

from .workload import Params

kernels = OpenMP(__file__)


def run(job: Job[Params]) -> None:
    values, counts = job.arrays.values, job.arrays.counts
    kernels.histogram(values, counts, len(values))
