"""Samples are packed once into aligned records, with their weights multiplied out."""

from typing import Any

from crosskernel.kit import Buffer, Job, Kernels, blocks

from .sums import sum_and_solve
from .workload import Params

TUNABLE = {"block": (256, 64, 128, 512, 1024)}
kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {"packed": Buffer((job.most_rows("k"), 8))}


def run(job: Job[Params]) -> dict[str, Any]:
    def add(k: Any, phi: Any, values: Any, voxels: Any, sums: Any, first: int, stop: int) -> None:
        packed, block = job.arrays.packed, job.tuning["block"]
        kernels.pack[blocks(len(k), block), block](k, phi, values, packed, len(k))
        kernels.add[blocks(stop - first, block), block](packed, voxels, sums, len(k), first, stop)

    return sum_and_solve(job, add)
