"""One copy of the transposed view, on one thread."""

from crosskernel.kit import Job

from .workload import Params

FORCED_DIFFERENCE = "NumPy orders a copy itself: it writes along rows, and reads down columns"


def run(job: Job[Params]) -> None:
    source, target = job.arrays.source, job.arrays.target
    for _ in range(job.params.repeats):  # Nothing is launched, so both loops are this one.
        target[:] = source.T
