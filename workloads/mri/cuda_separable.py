"""The sum as a float32 matrix product of each axis' exponentials, which a regular grid allows."""

from typing import Any

from crosskernel.kit import Buffer, Job, Kernels, blocks

from .sums import sum_and_solve
from .workload import Params, dimensions_of

OTHER_ALGORITHM = "a matrix product of each axis' exponentials, with no sine for each pair"
TUNABLE = {"tile": (512, 256), "depth": (16, 8, 32)}  # Samples a block, and between barriers.
SIDE = 64
kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    dimensions_of(job)  # Refuses voxels that form no grid.
    return {}


def run(job: Job[Params]) -> dict[str, Any]:
    tile, width = job.tuning["tile"], job.params.grid
    compiled = kernels(TILE=tile, DEPTH=job.tuning["depth"])

    def add(k: Any, phi: Any, values: Any, voxels: Any, sums: Any, first: int, stop: int) -> None:
        down = blocks(blocks(stop, width) - first // width, SIDE)
        compiled.add[(down * blocks(len(k), tile), blocks(width, SIDE)), 2 * SIDE](
            k, phi, values, voxels, sums, len(k), first, stop, width
        )

    return sum_and_solve(job, add)
