"""A parallel loop over the candidates and over parts of the baskets. Runs on a CPU too."""

import taichi as ti

from crosskernel.kit import MAX_ELEMENTS, Arrays, Job

from .levels import Level, mine
from .workload import WORDS, Params

TUNABLE = {"parts": (64, 16, 256)}


@ti.kernel
def count_level(
    baskets: ti.types.ndarray(ti.i32, 3),
    itemsets: ti.types.ndarray(ti.i32, 2),
    counts: ti.types.ndarray(ti.i32, 1),
    parts: ti.i32,
):
    """A thread owns a candidate in one part of the baskets, and takes a group's words at once.
    Neighbouring threads have the same part, so they share it through the cache."""
    for part, candidate in ti.ndrange(parts, itemsets.shape[0]):
        total, group = 0, part
        while group < baskets.shape[0]:
            joint = ~ti.Vector.zero(ti.i32, WORDS)
            for j in range(itemsets.shape[1]):
                item = itemsets[candidate, j]
                joint &= ti.Vector([baskets[group, item, w] for w in ti.static(range(WORDS))])
            total += ti.math.popcnt(joint).sum()
            group += parts
        counts[candidate] += total


def run(job: Job[Params]) -> Arrays:
    def count(level: Level) -> None:
        for (baskets,) in job.chunks(job.arrays.baskets):
            parts = min(
                job.tuning["parts"], baskets.shape[0], MAX_ELEMENTS // level.counts.shape[0]
            )
            count_level(baskets, level.itemsets, level.counts, parts)

    return mine(job, count)
