from .cuda_simple import kernels


def run(job):
    rows, columns = job.shapes["x"]
    kernels.rows[rows, 256](job.arrays.x, job.arrays.y, columns, columns + 1)
