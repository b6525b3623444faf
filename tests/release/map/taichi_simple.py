"""A parallel loop over the elements, for the GPU or the CPU."""

import taichi as ti

from crosskernel import kit

Matrix = ti.types.ndarray(ti.f32, ndim=2)


# A kernel's outermost loop runs in parallel. Loops inside it do not.
@ti.kernel
def apply(x: Matrix, y: Matrix):
    for i, j in x:
        y[i, j] = 1 / (1 + ti.exp(-x[i, j]))


def run(job: kit.Job) -> None:
    apply(job.arrays.x, job.arrays.y)
