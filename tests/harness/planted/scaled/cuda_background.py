from .cuda_simple import kernels


def run(job):
    a = job.arrays
    import cupy

    with cupy.cuda.Stream(non_blocking=True):
        kernels.scale[1, 256](a.x, a.y, a.x.size, 30_000_000)
