"""A parallel loop that adds to one variable, for the GPU or the CPU."""

import taichi as ti

from crosskernel.kit import Job

from .workload import Params

Array = ti.types.ndarray(ndim=1)


# `+=` in a parallel loop is atomic. On a local variable, Taichi gives each thread a sum of its own,
# and merges those at the end. On `total[0]` it would make an atomic for every term.
@ti.kernel
def reduce(terms: Array, total: Array):
    merged = ti.f64(0.0)
    for i in terms:
        merged += ti.f64(terms[i])
    total[0] = merged


def run(job: Job[Params]) -> None:
    reduce(job.arrays.terms, job.arrays.total)
