"""What the CUDA rungs share: the simple variant's loop and statistics, and the tiles' shape."""

from collections.abc import Callable
from typing import Any

from crosskernel.kit import Buffer, Job, Kernels, blocks

from ..channels import channels, shape_of, untouched
from ..workload import Params, region_of

BLOCK, PARTS = 256, 1024  # As in the simple variant.
TALL, WIDE = 32, 64  # Eight pixels a thread. The largest halo adds a seventh to a tile's loads.


def buffers(job: Job[Params], *images: str) -> dict[str, Buffer]:
    moments = Buffer((job.params.iterations + 1, 2), "float64")
    return {"moments": moments} | {name: Buffer(shape_of(job)) for name in ("spare", *images)}


def in_tiles(kernels: Kernels, rows: int, cols: int) -> tuple[Kernels, int]:
    """The kernels, compiled for the tiles' shape, and the number of tiles."""
    return kernels(BLOCK=BLOCK, TALL=TALL, WIDE=WIDE), blocks(rows, TALL) * blocks(cols, WIDE)


def iterate(
    job: Job[Params],
    module: Kernels,
    diffuse: Callable[[Any, Any, int], None],
    gathers: bool = False,
) -> dict[str, Any]:
    """Each iteration is the statistics, and then `diffuse(source, target, step)`.

    If `diffuse` gathers the next iteration's statistics, only the first needs a launch for them.
    """
    moments, (rows, cols) = job.arrays.moments, shape_of(job)
    region = region_of(job.params, rows, cols)
    corner, width, area = region.top * cols + region.left, region.right - region.left, region.area
    statistics = module.statistics[min(blocks(area, BLOCK), PARTS), BLOCK]
    for source, target, spare in channels(job):
        module.clear[blocks(moments.size, BLOCK), BLOCK](moments, moments.size)
        for step in range(job.params.iterations):
            if step == 0 or not gathers:
                with job.stage("statistics"):
                    statistics(source, moments, step, cols, corner, width, area)
            diffuse(source, target, step)
            source, target, spare = target, spare, target
    return untouched(job)
