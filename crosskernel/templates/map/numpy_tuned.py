"""A stretch of rows for each thread, a cache-sized block at a time."""

from crosskernel import kit

from .numpy_simple import apply

TUNABLE = {"block": (65_536, 16_384, 262_144)}  # Elements.


def run(job: kit.Job) -> None:
    x, y = job.arrays.x, job.arrays.y
    step = kit.blocks(job.tuning["block"], x.shape[1])

    def share(thread: int, start: int, stop: int) -> None:
        for first in range(start * step, stop * step, step):
            apply(x[first : first + step], y[first : first + step])

    kit.parallel_for(kit.blocks(len(x), step), share, job.hardware.processors)
