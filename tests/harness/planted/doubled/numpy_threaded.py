"""Right, on two threads however many it may have."""

import numpy as np

from crosskernel import kit


def run(job):
    x, y = job.arrays.x, job.arrays.y
    kit.parallel_for(len(x), lambda _, i, j: np.multiply(x[i:j], 2, out=y[i:j]), 2)
