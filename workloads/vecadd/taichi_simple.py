"""A parallel loop over the elements, for the GPU or the CPU."""

import taichi as ti

from crosskernel.kit import Job

from .workload import Params

Array = ti.types.ndarray(ndim=1)


# A kernel's outermost loop runs in parallel, and an iteration owns one element. Taichi chooses the
# grid, and keeps it within the array.
@ti.kernel
def add(a: Array, b: Array, c: Array):
    for i in c:
        c[i] = a[i] + b[i]


def run(job: Job[Params]) -> None:
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    add(a, b, c)
