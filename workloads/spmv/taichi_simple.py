"""A parallel loop over the rows, for the GPU or the CPU."""

import taichi as ti

from crosskernel.kit import Job, dtypes

from .workload import Params

Array = ti.types.ndarray(ndim=1)


# An iteration owns one row, and sums its terms in order.
@ti.kernel
def multiply(starts: Array, columns: Array, values: Array, x: Array, y: Array, T: ti.template()):
    for row in y:
        total = ti.cast(0, T)
        for i in range(starts[row], starts[row + 1]):
            total += values[i] * x[columns[i]]
        y[row] = total


def run(job: Job[Params]) -> None:
    a = job.arrays
    multiply(a.starts, a.columns, a.values, a.x, a.y, dtypes.to_taichi(job.dtypes["y"]))
