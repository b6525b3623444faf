import numpy as np

DTYPES = ("float32", "float16")


def run(job):
    job.arrays.c[...] = np.matmul(job.arrays.a, job.arrays.b, dtype=np.float32)
