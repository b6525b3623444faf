"""One call on one thread."""

import numpy as np

from crosskernel.kit import Job

from .workload import Params


def run(job: Job[Params]) -> None:
    job.arrays.total[0] = job.arrays.terms.sum(dtype=np.float64)
