from concurrent.futures import ThreadPoolExecutor

import numpy as np

POOL = ThreadPoolExecutor(1)


def run(job):
    POOL.submit(np.multiply, job.arrays.x, 2, out=job.arrays.y)
