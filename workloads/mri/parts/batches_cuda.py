"""Feeding packed samples through constant memory, a launch for each batch."""

from typing import Any

from crosskernel.kit import Buffer, Job, Kernels, blocks

from ..sums import sum_and_solve
from ..workload import Params

BATCH = 2048  # Records of 32 bytes fill all 64 KiB.


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {"packed": Buffer((job.most_rows("k"), 8))}


def run_in_batches(job: Job[Params], kernels: Kernels) -> dict[str, Any]:
    packed, block, kernels = job.arrays.packed, job.tuning["block"], kernels(BATCH=BATCH)

    def add(k: Any, phi: Any, values: Any, voxels: Any, sums: Any, first: int, stop: int) -> None:
        kernels.pack[blocks(len(k), block), block](k, phi, values, packed, len(k))
        for start in range(0, len(k), BATCH):
            count = min(BATCH, len(k) - start)
            kernels.copy_to_symbol("batch", packed[start : start + count])
            kernels.add[blocks(stop - first, block), block](voxels, sums, count, first, stop)

    return sum_and_solve(job, add)
