"""Plain array code on one thread: AND each candidate's bitsets and count the ones, in blocks."""

import numpy as np

from crosskernel.kit import Arrays, Job

from .levels import Level, mine
from .workload import Params

TUNABLE = {"block": (65536, 16384, 262144)}  # Words in a temporary.


def run(job: Job[Params]) -> Arrays:
    def count(level: Level) -> None:
        for (baskets,) in job.chunks(job.arrays.baskets):
            bits = baskets.view(np.uint64).transpose(1, 0, 2).reshape(baskets.shape[1], -1)
            step = max(1, job.tuning["block"] // bits.shape[1])
            for first in range(0, len(level.counts), step):
                items = level.itemsets[first : first + step].T
                joint = bits[items[0]]
                for item in items[1:]:
                    joint &= bits[item]
                level.counts[first : first + step] += np.bitwise_count(joint).sum(1, np.int32)

    return mine(job, count)
