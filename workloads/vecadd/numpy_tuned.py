"""A stretch of the arrays for each thread."""

import numpy as np

from crosskernel.kit import Job, blocks, parallel_for

from .workload import Params

# The elements that are worth one more thread: fewer are added sooner than it wakes.
TUNABLE = {"block": (262_144, 16_384, 65_536, 1_048_576)}


# A thread owns one unbroken stretch, and adds it in one call, during which NumPy lets go of the
# interpreter's lock. Nothing is read twice, so smaller pieces would gain nothing from the cache.
def run(job: Job[Params]) -> None:
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    count, block = len(c), job.tuning["block"]

    def add(thread: int, start: int, stop: int) -> None:
        np.add(a[start:stop], b[start:stop], out=c[start:stop])

    parallel_for(count, add, threads=min(job.hardware.processors, blocks(count, block)))
