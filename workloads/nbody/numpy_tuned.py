"""Threads own bodies, and take tiles of pairs through a few long calls, in preallocated scratch.

The distances could be one matrix product, ‖a‖² + ‖b‖² − 2a·b, but in float32 that cancels for the
near pairs, which pull hardest. So they are differences, as in every other variant.
"""

import numpy as np

from crosskernel.kit import Buffer, Job, for_all_cores, parallel_for

from .workload import Params

# A tile has about `tile` pairs, of 20 bytes each, and at most `others` bodies that pull. Small
# tiles stay in the cache, but threads queue for the interpreter lock between calls.
TUNABLE = {"tile": (131072, 32768, 65536, 262144), "others": (8192, 2048, 4096)}


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    pairs = max(for_all_cores(job.tuning["tile"]), job.tuning["others"])
    return {"pairs": Buffer((job.hardware.processors, 5 * pairs))}


def run(job: Job[Params]) -> None:
    a, n = job.arrays, job.shapes["bodies"][0]
    columns = np.ascontiguousarray(a.bodies.T)
    positions, masses = columns[:3], columns[3]
    width = min(n, job.tuning["others"])
    height = a.pairs.shape[1] // (5 * width)

    def add_tile(own: slice, others: slice, room: np.ndarray) -> None:
        shape = 5, own.stop - own.start, others.stop - others.start
        tile = room[: 5 * shape[1] * shape[2]].reshape(shape)
        gaps, squared, weights = tile[:3], tile[3], tile[4]
        np.subtract(positions[:, None, others], positions[:, own, None], out=gaps)
        np.einsum("kij,kij->ij", gaps, gaps, out=squared)
        squared += job.params.softening**2
        np.sqrt(squared, out=weights)
        weights *= squared
        np.divide(masses[others], weights, out=weights)
        # `vecdot` is quicker, but on so few rows it keeps the interpreter lock.
        a.accelerations[own] += np.einsum("kij,ij->ik", gaps, weights)

    def share(thread: int, start: int, stop: int) -> None:
        a.accelerations[start:stop] = 0
        for top in range(start, stop, height):
            for left in range(0, n, width):
                own, others = slice(top, min(top + height, stop)), slice(left, min(left + width, n))
                add_tile(own, others, a.pairs[thread])

    parallel_for(n, share, job.hardware.processors)
