"""One loop over the blocks, shared among the threads, with look-up tables."""

from crosskernel.kit import Job, OpenMP

from .tables import BOXES, FINAL, INITIAL, box_keys
from .workload import Params

kernels = OpenMP(__file__)


def run(job: Job[Params]) -> None:
    source, target = job.arrays.source, job.arrays.target
    kernels.cipher(source, target, box_keys(job.params), BOXES, INITIAL, FINAL, len(source))
