"""Threads count their own baskets in cache-sized tiles, sharing each parent among its children."""

from crosskernel.kit import Arrays, Job

from .levels import Level, mine
from .parts.counting_numpy import count_in_threads
from .workload import Params

# Words that one NumPy call works on, multiplied by the number of threads up to CROWD. Small tiles
# stay in cache, but between short calls threads queue for the interpreter lock.
TUNABLE = {"tile": (65536, 16384, 32768, 131072)}
CROWD = 16


def run(job: Job[Params]) -> Arrays:
    threads = job.hardware.processors
    tile = job.tuning["tile"] * min(threads, CROWD)

    def count(level: Level) -> None:
        for (baskets,) in job.chunks(job.arrays.baskets):
            level.counts[:] += count_in_threads(
                baskets, level.itemsets, level.parents, threads, tile
            )

    return mine(job, count)
