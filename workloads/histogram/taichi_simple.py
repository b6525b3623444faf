"""A parallel loop over the bytes, with an atomic addition for each, on the GPU or the CPU."""

import taichi as ti

from crosskernel.kit import Job

from .workload import Params

Array = ti.types.ndarray(ndim=1)


# An iteration owns one byte. In Taichi, += on an array is atomic.
@ti.kernel
def histogram(values: Array, counts: Array):
    for value in counts:
        counts[value] = 0
    for i in values:
        counts[ti.i32(values[i])] += 1


def run(job: Job[Params]) -> None:
    histogram(job.arrays.values, job.arrays.counts)
