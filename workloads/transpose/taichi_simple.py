"""A parallel loop over the elements, for the GPU or the CPU."""

import taichi as ti

from crosskernel.kit import Job

from .workload import Params

Matrix = ti.types.ndarray(ndim=2)


# An iteration owns one element of the source. Neighbouring threads read along a row, but write
# down a column, and only the caches make up for that.
@ti.kernel
def transpose(source: Matrix, target: Matrix, turns: ti.template()):
    for row, first in source:
        column = first
        for _ in range(turns):
            target[column, row] = source[row, column]
            column = (column + 32) % target.shape[0]  # Each turn reads another cache line.


def run(job: Job[Params]) -> None:
    source, target = job.arrays.source, job.arrays.target
    for _ in range(job.params.launches):
        transpose(source, target, job.params.turns)
