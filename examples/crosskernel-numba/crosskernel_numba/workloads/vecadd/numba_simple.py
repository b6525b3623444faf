"""A parallel loop over the elements."""

import numba
import numpy as np
from crosskernel import kit

DTYPES = ("float32", "float64", "int32", "int64")  # Numba has no half types on the CPU.


# A thread owns one unbroken stretch, as under OpenMP's static schedule.
@numba.njit(parallel=True)
def add(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> None:
    for i in numba.prange(len(c)):
        c[i] = a[i] + b[i]


def run(job: kit.Job) -> None:
    add(job.arrays.a, job.arrays.b, job.arrays.c)
