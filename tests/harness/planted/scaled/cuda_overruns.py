from .cuda_simple import kernels


def run(job):
    a = job.arrays
    kernels.scale[1, 256](a.x, a.y, a.x.size + 1, 0)
