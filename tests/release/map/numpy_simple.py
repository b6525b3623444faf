"""Plain array code on one thread."""

import numpy as np

from crosskernel import kit


def apply(x: np.ndarray, y: np.ndarray) -> None:
    y[...] = 1 / (1 + np.exp(-x))


def run(job: kit.Job) -> None:
    apply(job.arrays.x, job.arrays.y)
