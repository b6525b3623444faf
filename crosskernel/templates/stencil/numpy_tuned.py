"""A stretch of rows for each thread, a cache-sized band at a time."""

from functools import partial

import numpy as np

from crosskernel import kit

from .numpy_simple import step
from .turns import scratch, turns

__all__ = ["run", "scratch"]

TUNABLE = {"block": (131_072, 32_768, 524_288)}  # Elements.


def run(job: kit.Job) -> None:
    rows, columns = job.shapes["x"]
    band = kit.blocks(job.tuning["block"], columns)

    def share(source: np.ndarray, target: np.ndarray, thread: int, start: int, stop: int) -> None:
        for first in range(start * band, stop * band, band):
            step(source, target, first, first + band, job.params.rate)

    for pair in turns(job):
        kit.parallel_for(kit.blocks(rows, band), partial(share, *pair), job.hardware.processors)
