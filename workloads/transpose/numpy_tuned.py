"""Cache-sized tiles, shared among threads, each turned through a padded buffer."""

import math

from crosskernel.kit import Buffer, Job, blocks, parallel_for

from .workload import Params

# The largest side of a tile. A cache line from each of its rows must stay in a core's own caches.
TUNABLE = {"tile": (1024, 15, 128, 256, 512, 2048)}
LEAST_SIDE = 384  # With smaller tiles, the threads mostly queue for the interpreter's lock.
LINE = 16  # Floats in a cache line.


def tile_shape(job: Job[Params]) -> tuple[int, int]:
    """Small enough to occupy the threads, about square if the matrix allows, and all alike."""
    rows, columns = job.shapes["source"]
    share = math.isqrt(rows * columns // job.hardware.processors)
    side = min(job.tuning["tile"], max(share, LEAST_SIDE))
    width = min(columns, side * side // min(rows, side))
    height = min(rows, side * side // width)
    return blocks(rows, blocks(rows, height)), blocks(columns, blocks(columns, width))


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    height, width = tile_shape(job)
    # Rows an odd number of lines apart spread a column over all of the cache's sets.
    padded = width if width < LINE else (blocks(width, LINE) | 1) * LINE
    return {"buffers": Buffer((job.hardware.processors, height, padded))}


# A thread owns a run of tiles. It copies each into its buffer row by row, which streams, and reads
# the columns from there. In the source they may be a power of two apart, and evict each other.
def run(job: Job[Params]) -> None:
    source, target = job.arrays.source, job.arrays.target
    rows, columns = source.shape
    height, width = tile_shape(job)
    down = blocks(rows, height)
    tiles = down * blocks(columns, width)

    def transpose(thread: int, start: int, stop: int) -> None:
        for _ in range(job.params.turns):
            for place in range(start, stop):
                top, left = place % down * height, place // down * width
                part = source[top : top + height, left : left + width]
                tile = job.arrays.buffers[thread, : part.shape[0], : part.shape[1]]
                tile[:] = part
                target[left : left + width, top : top + height] = tile.T

    for _ in range(job.params.launches):
        parallel_for(tiles, transpose, job.hardware.processors)
