"""Launching a kernel whose blocks have private bins."""

from crosskernel.kit import Job, Kernels, blocks

from ..workload import BINS, Params


def launch(job: Job[Params], kernels: Kernels) -> None:
    """Each block must clear and merge its bins, so there are only enough to fill the GPU."""
    values, counts, block = job.arrays.values, job.arrays.counts, job.tuning["block"]
    grid = min(blocks(len(values), block), job.hardware.processors * job.tuning["blocks_each"])
    kernels.clear[1, BINS](counts)
    kernels.histogram[grid, block](values, counts, len(values))
