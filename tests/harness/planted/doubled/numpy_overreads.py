"""Reads one element too many, and trusts a weight of 0 to hide it."""

import numpy as np


def run(job):
    x = job.arrays.x.reshape(-1)
    longer = np.lib.stride_tricks.as_strided(x, (x.size + 1,))
    job.arrays.y.reshape(-1)[:] = 2 * x + 0 * longer[1:]
