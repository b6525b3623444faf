"""Three passes, with the blocks of each shared among the threads."""

import numpy as np

from crosskernel.kit import Job, blocks, for_all_cores, parallel_for

from .workload import Params

TUNABLE = {"block": (65_536, 16_384, 262_144)}


# Python has no atomics to look back with, so each thread first sums its own stretch. It then scans
# the stretch a block at a time, and adds the carry while the block is still in the cache.
def run(job: Job[Params]) -> None:
    terms, sums = job.arrays.terms, job.arrays.sums
    count, block = len(terms), for_all_cores(job.tuning["block"])
    threads = min(job.hardware.processors, blocks(count, block))

    def sum_stretch(thread: int, start: int, stop: int) -> np.int32:
        return terms[start:stop].sum(dtype=np.int32)

    def scan_stretch(thread: int, start: int, stop: int) -> None:
        carry = totals[:thread].sum(dtype=np.int32)
        for first in range(start, stop, block):
            at = slice(first, min(first + block, stop))
            np.cumsum(terms[at], dtype=np.int32, out=sums[at])
            sums[at] += carry
            carry = sums[at.stop - 1]

    totals = np.array(parallel_for(count, sum_stretch, threads))
    parallel_for(count, scan_stretch, threads)
