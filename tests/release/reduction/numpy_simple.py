"""Plain array code on one thread."""

import numpy as np

from crosskernel import kit


def reduce(x: np.ndarray) -> np.ndarray:
    return (x * x).sum(axis=0, dtype=np.float64)


def run(job: kit.Job) -> None:
    # Resident data is one chunk, and in one process there is nothing to merge.
    job.arrays.sums[:] = sum(reduce(x) for (x,) in job.chunks(job.arrays.x))
    job.merge(job.arrays.sums)
