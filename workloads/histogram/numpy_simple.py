"""One call of `bincount`, on one thread."""

import numpy as np

from crosskernel.kit import Job

from .workload import BINS, Params


def run(job: Job[Params]) -> None:
    job.arrays.counts[:] = np.bincount(job.arrays.values, minlength=BINS)
