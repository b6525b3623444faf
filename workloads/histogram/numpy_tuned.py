"""Threads count pairs of bytes, a cache-sized block at a time."""

import numpy as np

from crosskernel.kit import Job, blocks, parallel_for

from .workload import BINS, Params

# Pairs in a block. Each block costs a table of 65,536 counts, so it must be much longer than that.
TUNABLE = {"block": (262_144, 131_072, 524_288, 1_048_576)}


# `bincount` widens its input to 8 bytes an element, and passes over that twice. Reading two bytes
# as one 16-bit value halves the elements, and blocks keep the widened copy in the cache. The pairs'
# counts form a 256×256 table, whose row sums count one byte of each pair and column sums the other.
def run(job: Job[Params]) -> None:
    values, block = job.arrays.values, job.tuning["block"]
    even = len(values) // 2 * 2
    pairs = values[:even].view(np.uint16)

    def count(thread: int, start: int, stop: int) -> np.ndarray:
        table = np.zeros(BINS * BINS, np.intp)
        for first in range(start, stop, block):
            table += np.bincount(pairs[first : min(first + block, stop)], minlength=table.size)
        square = table.reshape(BINS, BINS)
        return square.sum(axis=0) + square.sum(axis=1)

    threads = min(job.hardware.processors, blocks(len(values), 2 * block))
    odd_one = np.bincount(values[even:], minlength=BINS)
    job.arrays.counts[:] = sum(parallel_for(len(pairs), count, threads), odd_one)
