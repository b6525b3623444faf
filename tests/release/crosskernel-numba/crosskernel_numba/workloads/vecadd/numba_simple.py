"""A parallel loop over the elements."""

import numba
import numpy as np
from crosskernel import kit


# A thread owns one unbroken stretch, as under OpenMP's static schedule.
@numba.njit(parallel=True)
def add(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> None:
    for i in numba.prange(len(c)):
        c[i] = a[i] + b[i]


def run(job: kit.Job) -> None:
    add(job.arrays.a, job.arrays.b, job.arrays.c)
