"""Tiles of samples in shared memory, several voxels a thread, and some sines by polynomial."""

from typing import Any

from crosskernel.kit import Job, Kernels, blocks

from .sums import sum_and_solve
from .workload import Params

TUNABLE = {
    "block": (256, 128, 512),
    "tile": (512, 256, 1024),  # Samples in a block. Small tiles share the work more evenly.
    "unroll": (8, 4, 16),
    "voxels": (8, 4, 16),  # Voxels that a thread owns. One read of a sample serves them all.
    "sines": (6, 5, 7, 8),  # Of eight samples, how many use the special function units.
}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> dict[str, Any]:
    tuning = job.tuning
    compiled = kernels(**{name.upper(): value for name, value in tuning.items()})

    def add(k: Any, phi: Any, values: Any, voxels: Any, sums: Any, first: int, stop: int) -> None:
        across = blocks(stop - first, tuning["block"] * tuning["voxels"])
        compiled.add[across * blocks(len(k), tuning["tile"]), tuning["block"]](
            k, phi, values, voxels, sums, len(k), first, stop
        )

    return sum_and_solve(job, add)
