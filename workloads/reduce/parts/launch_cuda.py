"""The launch that all the CUDA rungs share."""

from typing import Any

from crosskernel.kit import Job, Kernels, blocks, dtypes


def launch(job: Job[Any], kernels: Kernels, **constants: int) -> None:
    """A thread for each term, or, where `per_processor` is tuned, no more blocks than that for each
    multiprocessor."""
    terms, total, block = job.arrays.terms, job.arrays.total, job.tuning["block"]
    grid = blocks(len(terms), block)
    if "per_processor" in job.tuning:
        grid = min(grid, job.tuning["per_processor"] * job.hardware.processors)
    compiled = kernels(T=dtypes.to_cuda(terms.dtype), BLOCK=block, **constants)
    job.transfers.fill(total, 0)
    compiled.reduce[grid, block](terms, total, len(terms))
