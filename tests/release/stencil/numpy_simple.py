"""Plain array code on one thread."""

import numpy as np

from crosskernel import kit

from .turns import scratch, turns

__all__ = ["run", "scratch"]


def step(source: np.ndarray, target: np.ndarray, start: int, stop: int, rate: float) -> None:
    """For the rows from start to stop."""
    edges = (int(start == 0), int(stop >= len(source)))
    p = np.pad(source[max(start - 1, 0) : stop + 1], (edges, (1, 1)), "edge")
    centre, around = p[1:-1, 1:-1], p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:]
    target[start:stop] = centre + rate * (around - 4 * centre)


def run(job: kit.Job) -> None:
    for source, target in turns(job):
        step(source, target, 0, len(source), job.params.rate)
