"""NumPy's own product, which is its BLAS library's. That has no half types, so they are widened."""

import numpy as np

from crosskernel.kit import Job

from .workload import Params

FORCED_DIFFERENCE = "NumPy's product is its BLAS library's, which is blocked and packed"


def run(job: Job[Params]) -> None:
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    c[:] = np.matmul(a, b, dtype=np.float32)
