"""How the tuned GPU kernels divide w1 among blocks, and sweeps among launches.

A sweep is one pass over w1. Sweep s applies the update of step s − 1 and computes the hidden units'
sums for step s, so there is one more sweep than there are steps.
"""

from collections.abc import Iterator
from typing import NamedTuple

from crosskernel.kit import Buffer, Job, blocks

from .workload import Params

# Limits on one launch. A GPU that drives a display kills a kernel that runs for too long, so a
# launch must end well before that, even on a slow GPU.
MOST_SWEEPS, MOST_BYTES = 256, 2**35


class Schedule(NamedTuple):
    grid: tuple[int, int]  # Blocks down the rows of w1, and across its units.
    turns: int  # Tiles that each block takes, one after another, in a sweep.
    sweeps_per_launch: int
    steps: int

    def launches(self) -> Iterator[tuple[int, int, int]]:
        """Each launch's first and last sweep, and the steps in all."""
        for first in range(0, self.steps + 1, self.sweeps_per_launch):
            yield first, min(first + self.sweeps_per_launch - 1, self.steps), self.steps


def schedule(job: Job[Params], tile_rows: int, tile_units: int, resident: int) -> Schedule:
    """Size the grid, given that `resident` blocks are sure to run at once on each multiprocessor.

    Blocks can wait for each other only if all of them are running. A grid too large for that gets
    a launch for each sweep.
    """
    (count, n), h = job.shapes["rows"], job.params.hidden
    tiles, across = blocks(n + 1, tile_rows), blocks(h, tile_units)
    room = resident * job.hardware.processors // across
    turns = blocks(tiles, room or job.hardware.processors)
    grid = blocks(tiles, turns), across
    sweeps = min(MOST_SWEEPS, blocks(MOST_BYTES, 16 * n * h)) if room or grid == (1, 1) else 1
    return Schedule(grid, turns, sweeps, count * job.params.epochs)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {
        "change1": Buffer(job.shapes["w1"]),
        "change2": Buffer(job.shapes["w2"]),
        "sums": Buffer((job.params.hidden,)),
        "deltas": Buffer((job.params.hidden,)),
        "progress": Buffer((2,), "int32"),  # Blocks that have ended this sweep; steps finished.
    }
