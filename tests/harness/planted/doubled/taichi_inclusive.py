from .taichi_simple import double


def run(job):
    double(job.arrays.x, job.arrays.y, 1)
