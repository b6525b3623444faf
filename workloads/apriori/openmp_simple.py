"""One loop over the candidates, shared among the threads."""

from crosskernel.kit import Arrays, Job, OpenMP

from .levels import Level, mine
from .workload import Params

kernels = OpenMP(__file__)


def run(job: Job[Params]) -> Arrays:
    def count(level: Level) -> None:
        candidates, size = level.itemsets.shape
        for (baskets,) in job.chunks(job.arrays.baskets):
            groups, items, _ = baskets.shape
            kernels.count(baskets, level.itemsets, level.counts, groups, items, candidates, size)

    return mine(job, count)
