"""A parallel loop over the rows."""

from crosskernel import kit

kernels = kit.OpenMP(__file__)  # The functions of openmp_simple.c.


def run(job: kit.Job) -> None:
    kernels.apply(job.arrays.x, job.arrays.y, *job.shapes["x"])
