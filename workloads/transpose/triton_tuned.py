"""The simple kernel, which already runs at the speed of a copy, launched at less cost."""

from functools import cache

from crosskernel.kit import Job, TritonLauncher, blocks

from . import triton_simple
from .workload import Params

TUNABLE = {"tile": (64, 16, 32, 128), "warps": (8, 2, 4, 16)}


@cache
def launcher(sizes: tuple[int, ...], warps: int, dtype: str) -> TritonLauncher:
    """A launcher for each type and set of sizes, since Triton specialises the kernel on them."""
    return TritonLauncher(triton_simple.transpose, num_warps=warps)


def run(job: Job[Params]) -> None:
    source, target = job.arrays.source, job.arrays.target
    (rows, columns), tile = source.shape, job.tuning["tile"]
    tiles = blocks(rows, tile) * blocks(columns, tile)
    sizes = rows, columns, job.params.turns, tile
    launch = launcher(sizes, job.tuning["warps"], job.dtypes["source"])
    for _ in range(job.params.launches):
        launch(tiles, source, target, *sizes)
