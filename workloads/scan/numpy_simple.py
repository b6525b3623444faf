"""One call on one thread."""

import numpy as np

from crosskernel.kit import Job

from .workload import Params

FORCED_DIFFERENCE = "one thread takes the array as one block, so only the last pass is left"


def run(job: Job[Params]) -> None:
    np.cumsum(job.arrays.terms, dtype=np.int32, out=job.arrays.sums)
