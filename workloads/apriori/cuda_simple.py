"""A block per candidate, whose threads stride over the words of its bitsets."""

from crosskernel.kit import Arrays, Job, Kernels

from .levels import Level, mine
from .workload import Params

TUNABLE = {"block": (256, 64, 128, 512, 1024)}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> Arrays:
    def count(level: Level) -> None:
        candidates, size = level.itemsets.shape
        for (baskets,) in job.chunks(job.arrays.baskets):
            groups, items, _ = baskets.shape
            kernels.count[candidates, job.tuning["block"]](
                baskets, level.itemsets, level.counts, groups, items, size
            )

    return mine(job, count)
