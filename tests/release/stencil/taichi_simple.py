"""A parallel loop over the cells, for the GPU or the CPU."""

import taichi as ti

from crosskernel import kit

from .turns import scratch, turns

__all__ = ["run", "scratch"]

Matrix = ti.types.ndarray(ti.f32, ndim=2)


# A kernel's outermost loop runs in parallel, and an iteration owns one cell.
@ti.kernel
def step(source: Matrix, target: Matrix, rate: ti.f32):
    for i, j in source:
        north, south = source[max(i - 1, 0), j], source[min(i + 1, source.shape[0] - 1), j]
        west, east = source[i, max(j - 1, 0)], source[i, min(j + 1, source.shape[1] - 1)]
        target[i, j] = source[i, j] + rate * (north + south + west + east - 4 * source[i, j])


def run(job: kit.Job) -> None:
    for source, target in turns(job):
        step(source, target, job.params.rate)
