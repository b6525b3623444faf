"""One body at a time, against all the others as arrays, on one thread."""

import numpy as np

from crosskernel.kit import Job

from .workload import Params

FORCED_DIFFERENCE = "NumPy adds a body's terms pairwise, and not one after another"


def run(job: Job[Params]) -> None:
    x, y, z, masses = job.arrays.bodies.T
    for i in range(len(masses)):
        dx, dy, dz = x - x[i], y - y[i], z - z[i]
        inverse = 1 / np.sqrt(job.params.softening**2 + dx * dx + dy * dy + dz * dz)
        weights = masses * inverse * inverse * inverse
        job.arrays.accelerations[i] = (
            (weights * dx).sum(),
            (weights * dy).sum(),
            (weights * dz).sum(),
        )
