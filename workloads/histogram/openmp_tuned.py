"""Several copies of the bins for each thread, so that equal bytes do not wait for each other."""

from crosskernel.kit import Job, OpenMP

from .workload import Params

# The copies, of 1 KiB each, must stay in the first-level cache. A multiple of 4.
TUNABLE = {"copies": (16, 4, 8)}
kernels = OpenMP(__file__)


def run(job: Job[Params]) -> None:
    values, counts = job.arrays.values, job.arrays.counts
    kernels(COPIES=job.tuning["copies"]).histogram(values, counts, len(values))
