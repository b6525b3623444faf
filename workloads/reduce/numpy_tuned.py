"""One contiguous slice of the array for each thread."""

import numpy as np

from crosskernel.kit import Job, blocks, parallel_for

from .workload import Params

# One thread is used for each `block` terms. Adding fewer takes less time than waking a thread.
TUNABLE = {"block": (262_144, 65_536, 1_048_576)}


# A thread sums its slice in one call, during which NumPy releases the interpreter lock. It widens
# the terms a few thousand at a time, in a buffer that stays in the cache. `einsum` then adds them
# in vectors, where `sum` would add them in pairs.
def run(job: Job[Params]) -> None:
    terms = job.arrays.terms

    def reduce(thread: int, start: int, stop: int) -> float:
        return float(np.einsum("i->", terms[start:stop], dtype=np.float64))

    threads = min(job.hardware.processors, blocks(len(terms), job.tuning["block"]))
    job.arrays.total[0] = sum(parallel_for(len(terms), reduce, threads))
