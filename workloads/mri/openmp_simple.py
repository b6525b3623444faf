"""A parallel loop over the voxels, each of which loops over the samples."""

from typing import Any

from crosskernel.kit import Job, OpenMP

from .sums import sum_and_solve
from .workload import Params

kernels = OpenMP(__file__)


def run(job: Job[Params]) -> dict[str, Any]:
    def add(k: Any, phi: Any, values: Any, voxels: Any, sums: Any, first: int, stop: int) -> None:
        kernels.add(k, phi, values, voxels, sums, len(k), first, stop)

    return sum_and_solve(job, add)
