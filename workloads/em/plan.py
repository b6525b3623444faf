"""Which regime of the tuned GPU kernels suits a shape, and how it divides the work.

`fused` does E and M in one kernel, and `apart` in two, with the shares in memory between them.
"""

from dataclasses import dataclass

from crosskernel.kit import Job, Unavailable, blocks

from .workload import Params

# A fused thread holds one component's parameters and sums in registers, and a warp holds them all.
FUSED_COMPONENTS, FUSED_FULL, FUSED_DIAGONAL = 32, 8, 16
MOST_TERMS = 512  # The most terms in a float32 sum, which is then good to 2^-16 at worst.
MOST_ROWS = 1 << 30  # A thread looks a few strides past the last row, in 32 bits.
TILE = 4  # Where E and M are apart: components and columns come in fours, 16 bytes at a time.


@dataclass(frozen=True)
class Plan:
    k: int
    d: int
    full: bool
    fused: bool
    lanes: int  # The threads that share a point, each with one component, or TILE if not fused.

    @property
    def padded_k(self) -> int:
        group = self.lanes * (1 if self.fused else TILE)
        return group * blocks(self.k, group)

    @property
    def width(self) -> int:
        return 1 + self.d + (self.d**2 if self.full else self.d)

    @property
    def tiles(self) -> int:
        """How many tiles `apart` cuts the sums into. A tile is TILE columns by TILE components, or
        for full covariances, a TILE × TILE piece of one component's lower triangle.
        """
        across = blocks(self.d, TILE)
        return self.k * across * (across + 1) // 2 if self.full else blocks(self.k, TILE) * across


def plan_for(job: Job[Params]) -> Plan:
    k, d, full = job.shapes["start"][0], job.shapes["points"][1], job.params.full
    if (rows := job.most_rows("points")) > MOST_ROWS:
        raise Unavailable(f"{rows:,} rows at once are above its limit of {MOST_ROWS:,}")
    fused = k <= FUSED_COMPONENTS and d <= (FUSED_FULL if full else FUSED_DIAGONAL)
    wanted = k if fused else min(16, blocks(k, TILE))
    return Plan(k, d, full, fused, 1 << (wanted - 1).bit_length())


def fused_grid(rounds: int, round_terms: int, wave: int) -> int:
    """How many blocks to launch. A block pays to flush its sums, so one `wave`, as many as the card
    holds at once, is best. More waves keep each float32 sum within MOST_TERMS.
    """
    return min(rounds, wave * blocks(rounds, wave * (MOST_TERMS // round_terms)))
