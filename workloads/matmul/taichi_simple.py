"""A parallel loop over the elements of c, for the GPU or the CPU."""

import taichi as ti

from crosskernel.kit import Job

from .workload import Params

Matrix = ti.types.ndarray(ndim=2)


# An iteration owns one element of c. Neighbouring threads read the same element of a, and
# neighbouring ones of b. Each multiply-add takes two loads.
@ti.kernel
def multiply(a: Matrix, b: Matrix, c: Matrix):
    for row, column in c:
        total = 0.0
        for i in range(b.shape[0]):
            total += ti.f32(a[row, i]) * ti.f32(b[i, column])
        c[row, column] = total


def run(job: Job[Params]) -> None:
    multiply(job.arrays.a, job.arrays.b, job.arrays.c)
