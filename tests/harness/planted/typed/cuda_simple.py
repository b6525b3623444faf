from crosskernel.kit import Kernels, dtypes

kernels = Kernels(__file__)


def run(job):
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    kernels(T=dtypes.to_cuda(c.dtype)).multiply[len(c), len(c)](a, b, c, len(c))
