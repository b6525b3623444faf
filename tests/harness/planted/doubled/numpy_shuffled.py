"""Right, with another rounding in every call, as atomics have."""

import numpy as np


def run(job):
    noise = np.random.default_rng().choice(np.float32([1, 1 + 2**-23]), job.shapes["x"])
    job.arrays.y[...] = 2 * job.arrays.x * noise
