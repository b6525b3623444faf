"""Adds to the element before its scratch."""

import numpy as np

from crosskernel import kit


def scratch(job):
    return {"counts": kit.Buffer((8,), "int32")}


def run(job):
    np.lib.stride_tricks.as_strided(job.arrays.counts, (2,), (-4,))[1] += 1
    np.multiply(job.arrays.x, 2, out=job.arrays.y)
