"""Every product at once, and then each row's sum, on one thread."""

import numpy as np

from crosskernel.kit import Job

from .workload import Params


def run(job: Job[Params]) -> None:
    a = job.arrays
    filled = a.starts[:-1] < a.starts[1:]  # `reduceat` gives an empty row its neighbour's term.
    a.y[:] = 0
    a.y[filled] = np.add.reduceat(a.values * a.x[a.columns], a.starts[:-1][filled])
