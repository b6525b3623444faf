"""A thread per byte, and an atomic addition in global memory for each."""

from crosskernel.kit import Job, Kernels, blocks

from .workload import BINS, Params

TUNABLE = {"block": (256, 128, 512, 1024)}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> None:
    values, counts, block = job.arrays.values, job.arrays.counts, job.tuning["block"]
    kernels.clear[1, BINS](counts)
    kernels.histogram[blocks(len(values), block), block](values, counts, len(values))
