"""Plain array code on one thread."""

import numpy as np

from crosskernel.kit import Job

from .parts.output_numpy import output_layer
from .workload import Params


def run(job: Job[Params]) -> None:
    a, p = job.arrays, job.params
    a.w1[:], a.w2[:] = a.start1, a.start2
    change1, change2 = np.zeros_like(a.w1), np.zeros_like(a.w2)
    for _ in range(p.epochs):
        for row, target in zip(a.rows, a.targets, strict=True):
            x = np.insert(row, 0, 1)
            deltas = output_layer(job, x @ a.w1, target, change2)
            change1 *= p.momentum
            change1 += np.outer(x, deltas)
            a.w1 += change1
