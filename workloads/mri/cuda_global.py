"""A step below `simple`: a thread per voxel, which adds each term to global memory."""

from typing import Any

from crosskernel.kit import Job, Kernels, blocks

from .sums import sum_and_solve
from .workload import Params

TUNABLE = {"block": (256, 64, 128, 512, 1024)}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> dict[str, Any]:
    def add(k: Any, phi: Any, values: Any, voxels: Any, sums: Any, first: int, stop: int) -> None:
        block = job.tuning["block"]
        kernels.add[blocks(stop - first, block), block](
            k, phi, values, voxels, sums, len(k), first, stop
        )

    return sum_and_solve(job, add)
