"""One contiguous slice of the arrays for each thread."""

import numpy as np

from crosskernel.kit import Job, blocks, parallel_for

from .workload import Params

# One thread is used for each `block` elements. Adding fewer takes less time than waking a thread.
TUNABLE = {"block": (262_144, 16_384, 65_536, 1_048_576)}


# A thread owns one contiguous slice, and adds it in one call, during which NumPy releases the
# interpreter lock. Nothing is read twice, so smaller pieces would gain nothing from the cache.
def run(job: Job[Params]) -> None:
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    count, block = len(c), job.tuning["block"]

    def add(thread: int, start: int, stop: int) -> None:
        np.add(a[start:stop], b[start:stop], out=c[start:stop])

    parallel_for(count, add, threads=min(job.hardware.processors, blocks(count, block)))
