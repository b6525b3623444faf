"""Which regime suits a shape, and the constants that its kernel is compiled with."""

from dataclasses import dataclass, replace
from typing import Literal

from crosskernel.kit import Job, blocks

from ..workload import Params

SHARED_WORDS = 12 << 10  # 48 KiB: the most that Taichi gives a block's SharedArrays together.
SPREAD_SUMS, MAX_REPLICAS = 1 << 16, 8  # Enough addresses that global atomics seldom queue.

# Past these, a row no longer fits in registers, or the matrix product does less work.
FEW_DIMENSIONS, FEW_CENTRES, NARROW_DIMENSIONS = 64, 64, 16
FEW_THREADS, FEW_BLOCKS = 128, 5  # A multiprocessor's shared memory holds five blocks.
NARROW_RESIDENT = 512  # A multiprocessor's registers hold this many threads, at 128 each.
HELD_COORDINATES, MAX_HELD = 32, 8  # Most values and points in a `narrow` thread: more would spill.
GROUP = 8  # Centres that `narrow` filters as one: more would make settling the larger cost.
TEAM, DEPTH = 8, 8  # `product`: threads that share a point, and columns loaded at once.


@dataclass(frozen=True)
class Plan:
    k: int
    d: int
    replicas: int  # Copies of the sums in global memory.
    blocks: int  # Enough to fill the card once.
    regime: Literal["few", "narrow", "product"] = "product"
    threads: int = 128  # Threads of a block in `few` and `narrow`.
    held: int = 1  # The points (narrow) or centres (product) that a thread has in registers.
    copies: int = 1  # Copies of the sums in a block's shared memory.

    @property
    def pitch(self) -> int:
        """Floats from one centre to the next in shared memory, padded for 16-byte reads."""
        return self.d if self.d <= 2 else 4 * blocks(self.d, 4)

    @property
    def group_pitch(self) -> int:
        """Floats from one group of centres to the next. Four extra put them in different banks."""
        return GROUP * self.pitch + 4

    @property
    def row_pitch(self) -> int:
        """Floats from one point to the next in shared memory, padded against bank conflicts."""
        return self.d + (self.d % 4 == 0)

    @property
    def groups(self) -> int:
        return blocks(self.k, GROUP)

    @property
    def width(self) -> int:
        """The centres in a tile of `product`."""
        return TEAM * self.held

    @property
    def tiles(self) -> int:
        return blocks(self.k, self.width)

    @property
    def slabs(self) -> int:
        return blocks(self.d, DEPTH)

    @property
    def lengths_at(self) -> int:
        """Where the squared lengths start in `product`'s table."""
        return self.tiles * self.slabs * DEPTH * self.width


def plan_for(job: Job[Params]) -> Plan:
    (k, d), processors = job.shapes["start"], job.hardware.processors
    plan = Plan(k, d, min(blocks(SPREAD_SUMS, k * d), MAX_REPLICAS), FEW_BLOCKS * processors)

    def copies_beside(words: int) -> int:
        """How many copies of the sums fit beside the centres and `words` more floats. One for each
        lane is the most that helps: it ends all conflicts within a warp.
        """
        spare = SHARED_WORDS - plan.groups * plan.group_pitch - words
        return max((n for n in (1, 2, 4, 8, 16, 32) if n * k * (d + 1) <= spare), default=0)

    copies = copies_beside(plan.groups * GROUP * (d + 1))
    if d <= NARROW_DIMENSIONS and k > 2 * GROUP and copies:
        threads, held = job.tuning["threads"], min(HELD_COORDINATES // d, MAX_HELD)
        grid = processors * max(NARROW_RESIDENT // threads, 2)
        return Plan(k, d, plan.replicas, grid, "narrow", threads, held, copies)
    copies = copies_beside(FEW_THREADS * plan.row_pitch)
    if d <= FEW_DIMENSIONS and k <= FEW_CENTRES and copies:
        return replace(plan, regime="few", threads=FEW_THREADS, copies=copies)
    # 16 centres by 8 points is all that the registers hold; fewer centres need no more padding.
    return replace(plan, held=next((held for held in (4, 8) if k <= TEAM * held), 16))
