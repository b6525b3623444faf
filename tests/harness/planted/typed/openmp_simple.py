from crosskernel.kit import OpenMP, dtypes

kernels = OpenMP(__file__)


def run(job):
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    kernels(T=dtypes.to_c(c.dtype)).multiply(a, b, c, len(c))
