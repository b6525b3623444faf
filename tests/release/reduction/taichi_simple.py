"""A parallel loop over runs of rows in each column, for the GPU or the CPU."""

import taichi as ti

from crosskernel import kit

TUNABLE = {"run": (128, 32, 64, 256)}
Matrix, Sums = ti.types.ndarray(ti.f32, ndim=2), ti.types.ndarray(ti.f64, ndim=1)


# Outputs arrive holding anything at all.
@ti.kernel
def clear(sums: Sums):
    for j in sums:
        sums[j] = 0


# An iteration owns a run of rows in one column, and adds to its sum only once. `+=` is atomic.
@ti.kernel
def reduce(x: Matrix, sums: Sums, length: ti.i32):
    for part, j in ti.ndrange((x.shape[0] + length - 1) // length, x.shape[1]):
        total = 0.0
        for i in range(part * length, min((part + 1) * length, x.shape[0])):
            total += x[i, j] * x[i, j]
        sums[j] += total


def run(job: kit.Job) -> None:
    clear(job.arrays.sums)
    for (x,) in job.chunks(job.arrays.x):
        reduce(x, job.arrays.sums, job.tuning["run"])
    job.merge(job.arrays.sums)
