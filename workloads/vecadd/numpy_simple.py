"""One call on one thread."""

import numpy as np

from crosskernel.kit import Job

from .workload import Params


def run(job: Job[Params]) -> None:
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    np.add(a, b, out=c)
