"""Sharing w1 among blocks, and sweeps among launches, for the tuned GPU kernels.

Sweep s applies step s − 1's update and adds up step s's sums, so there is one more than steps.
"""

from collections.abc import Iterator
from typing import NamedTuple

from crosskernel.kit import Buffer, Job, blocks

from .workload import Params

# Of one launch, which must end well within the time-out of a slow GPU that drives a display.
MOST_SWEEPS, MOST_BYTES = 256, 2**35


class Schedule(NamedTuple):
    grid: tuple[int, int]  # Blocks down the rows of w1, and across its units.
    turns: int  # Tiles to a block.
    together: int  # Sweeps to a launch.
    steps: int

    def launches(self) -> Iterator[tuple[int, int, int]]:
        """Each launch's first and last sweep, and the steps in all."""
        for first in range(0, self.steps + 1, self.together):
            yield first, min(first + self.together - 1, self.steps), self.steps


def schedule(job: Job[Params], tile_rows: int, tile_units: int, resident: int) -> Schedule:
    """`resident` blocks are sure to run at once on each processor.

    Only a grid that is all running may wait for itself. Any other needs a launch for each sweep.
    """
    (count, n), h = job.shapes["rows"], job.params.hidden
    tiles, across = blocks(n + 1, tile_rows), blocks(h, tile_units)
    room = resident * job.hardware.processors // across
    turns = blocks(tiles, room or job.hardware.processors)
    grid = blocks(tiles, turns), across
    together = min(MOST_SWEEPS, blocks(MOST_BYTES, 16 * n * h)) if room or grid == (1, 1) else 1
    return Schedule(grid, turns, together, count * job.params.epochs)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {
        "change1": Buffer(job.shapes["w1"]),
        "change2": Buffer(job.shapes["w2"]),
        "sums": Buffer((job.params.hidden,)),
        "deltas": Buffer((job.params.hidden,)),
        "progress": Buffer((2,), "int32"),  # Blocks that have ended this sweep; steps finished.
    }
