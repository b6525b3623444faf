"""Sharing w1 among blocks, and sweeps among launches, for the tuned CUDA and Triton kernels."""

from collections.abc import Iterator
from typing import NamedTuple

from crosskernel.core.job import Job, blocks

from .workload import Params

# Sweeps in one launch: a few milliseconds, far below the time-out of a GPU that drives a display.
TOGETHER = 256


class Schedule(NamedTuple):
    grid: tuple[int, int]  # Slabs of rows, by panels of units.
    slab: int  # Rows of w1 to a block.
    together: int
    steps: int

    def launches(self) -> Iterator[tuple[int, int, int]]:
        """Each launch's first and last sweep, and the steps in all. There is one sweep more."""
        for first in range(0, self.steps + 1, self.together):
            yield first, min(first + self.together - 1, self.steps), self.steps


def schedule(job: Job[Params], tile_rows: int, tile_units: int, resident: int) -> Schedule:
    """`resident` blocks are sure to run at once on each processor, and so may wait for each other.

    Weights that fit in cache are swept faster than a kernel is launched, so they get such a grid.
    Larger ones get many small blocks, which the hardware balances, and a launch for each sweep.
    """
    (count, n), h = job.shapes["rows"], job.params.hidden
    tiles, panels = blocks(n + 1, tile_rows), blocks(h, tile_units)
    room = resident * job.hardware.processors // panels
    waits = room > 0 and 8 * n * h <= job.hardware.cache_bytes
    slab = tile_rows * (blocks(tiles, room) if waits else job.tuning["tiles"])
    grid = blocks(n + 1, slab), panels
    together = TOGETHER if waits or grid == (1, 1) else 1
    return Schedule(grid, slab, together, count * job.params.epochs)
