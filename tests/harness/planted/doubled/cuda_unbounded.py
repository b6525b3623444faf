from crosskernel import kit

from .cuda_simple import kernels


def run(job):
    grid = kit.blocks(job.arrays.x.size, 256)
    kernels.flat[grid, 256](job.arrays.x, job.arrays.y, 256 * grid)
