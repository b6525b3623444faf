import numpy as np


def run(job):
    np.multiply(job.arrays.x, 2, out=job.arrays.y)
