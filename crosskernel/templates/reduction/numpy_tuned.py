"""Partial sums for each thread, a cache-sized block at a time."""

from functools import partial
from typing import Any

import numpy as np

from crosskernel import kit

from .numpy_simple import reduce

TUNABLE = {"block": (131_072, 32_768, 524_288)}  # Elements.


def run(job: kit.Job) -> None:
    sums, step = job.arrays.sums, kit.blocks(job.tuning["block"], job.shapes["x"][1])

    def share(x: np.ndarray, thread: int, start: int, stop: int) -> Any:
        return sum(reduce(x[block * step : (block + 1) * step]) for block in range(start, stop))

    sums[:] = 0
    for (x,) in job.chunks(job.arrays.x):
        count = kit.blocks(len(x), step)
        sums += sum(kit.parallel_for(count, partial(share, x), job.hardware.processors))
    job.merge(sums)
