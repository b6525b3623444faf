from .cuda_simple import kernels


def run(job):
    a = job.arrays
    kernels.scale[1, 256](a.x, a.y, 2**31 - 1, 0)
