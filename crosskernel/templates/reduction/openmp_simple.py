"""A parallel loop over the rows, with a reduction clause."""

from crosskernel import kit

kernels = kit.OpenMP(__file__)  # The functions of openmp_simple.c.


def run(job: kit.Job) -> None:
    job.arrays.sums[:] = 0  # Outputs arrive holding anything at all.
    for (x,) in job.chunks(job.arrays.x):
        kernels.reduce(x, job.arrays.sums, *x.shape)
    job.merge(job.arrays.sums)
