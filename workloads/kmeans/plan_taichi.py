"""Which of the three tuned kernels suits a shape, and the constants that it is compiled with."""

from dataclasses import dataclass
from typing import Literal

from crosskernel.core.job import Job, blocks

from .workload import Params

GROUP = 8  # Centres that `narrow` filters as one: more would make settling the larger cost.
FEW_THREADS = 128
# Past these, a row no longer fits in registers, or the matrix product is faster.
FEW_DIMENSIONS, FEW_CENTRES, NARROW_DIMENSIONS = 64, 64, 16
SHARED_WORDS = 12 << 10  # All that Taichi gives several SharedArrays, on any card.
TEAM, DEPTH = 8, 8  # In `wide`: the threads that share a point, and the columns staged at once.
SPREAD_SUMS, MAX_REPLICAS = 1 << 16, 8  # Enough addresses that global atomics seldom queue.


@dataclass(frozen=True)
class Plan:
    k: int
    d: int
    kernel: Literal["few", "narrow", "wide"]
    blocks: int  # Enough to fill the card once.
    replicas: int  # Of the sums in global memory.
    held: int  # The points (narrow) or centres (wide) that a thread has in registers.
    copies: int = 1  # Of the sums in shared memory.
    unroll: int = 1
    threads: int = 512

    @property
    def pitch(self) -> int:
        """Of a centre in shared memory, so that it is read 16 bytes at a time."""
        return self.d if self.d <= 2 else 4 * blocks(self.d, 4)

    @property
    def group_pitch(self) -> int:
        """The four extra words put groups in different banks."""
        return GROUP * self.pitch + 4

    @property
    def row_pitch(self) -> int:
        """Of a staged point, so that no more than two lanes meet in a bank."""
        return self.d + (self.d % 4 == 0)

    @property
    def groups(self) -> int:
        return blocks(self.k, GROUP)

    @property
    def width(self) -> int:
        """The centres in a tile of `wide`."""
        return TEAM * self.held

    @property
    def tiles(self) -> int:
        return blocks(self.k, self.width)

    @property
    def slabs(self) -> int:
        return blocks(self.d, DEPTH)

    @property
    def lengths_at(self) -> int:
        """Where the squared lengths start in `wide`'s table."""
        return self.tiles * self.slabs * DEPTH * self.width


def plan_for(job: Job[Params]) -> Plan:
    (k, d), tuning = job.shapes["start"], job.tuning
    grid = job.hardware.processors * tuning["resident"]
    replicas = min(blocks(SPREAD_SUMS, k * d), MAX_REPLICAS)
    sizes = Plan(k, d, "few", grid, replicas, 1)
    spare = SHARED_WORDS - sizes.groups * sizes.group_pitch

    def copies(words: int) -> int:
        """A copy for each lane at most, which ends all conflicts within a warp."""
        fitting = [count for count in (1, 2, 4, 8, 16, 32) if count * k * (d + 1) <= words]
        return min(max(fitting, default=0), tuning["copies"])

    count = copies(spare - sizes.groups * GROUP * (d + 1))
    if d <= NARROW_DIMENSIONS and k > 2 * GROUP and count:
        held = max(min(tuning["held"] // d, 8), 1)
        return Plan(k, d, "narrow", grid, replicas, held, count, threads=tuning["threads"])
    count = copies(spare - FEW_THREADS * sizes.row_pitch)
    if d <= FEW_DIMENSIONS and k <= FEW_CENTRES and count:
        return Plan(k, d, "few", grid, replicas, 1, count)
    held = next((count for count in (4, 8) if k <= TEAM * count), 16)
    return Plan(k, d, "wide", grid, replicas, min(held, tuning["wide"]), unroll=tuning["unroll"])
