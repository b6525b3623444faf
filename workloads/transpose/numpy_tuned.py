"""Cache-sized tiles, shared among threads, each transposed through a padded buffer."""

import math

from crosskernel.kit import Buffer, Job, blocks, dtypes, parallel_for

from .workload import Params

# The largest side of a tile. A cache line from each of its rows must stay in a core's own caches.
TUNABLE = {"tile": (1024, 15, 128, 256, 512, 2048)}
# Tiles shrink to give every thread one, but not below this side. With smaller tiles, threads would
# spend most of their time queuing for the interpreter lock.
LEAST_SIDE = 384
LINE_BYTES = 64


def tile_shape(job: Job[Params]) -> tuple[int, int]:
    """A tile's height and width: near square, dividing the matrix evenly among the threads."""
    rows, columns = job.shapes["source"]
    share = math.isqrt(rows * columns // job.hardware.processors)
    side = min(job.tuning["tile"], max(share, LEAST_SIDE))
    width = min(columns, side * side // min(rows, side))
    height = min(rows, side * side // width)
    return blocks(rows, blocks(rows, height)), blocks(columns, blocks(columns, width))


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    height, width = tile_shape(job)
    # Pad a buffer's rows to an odd number of cache lines. The elements of a column then fall in
    # different sets of the cache, and do not evict each other.
    dtype = dtypes.to_numpy(job.dtypes["source"])
    line = LINE_BYTES // dtype.itemsize
    padded = width if width < line else (blocks(width, line) | 1) * line
    return {"buffers": Buffer((job.hardware.processors, height, padded), dtype)}


# A thread owns a run of tiles. It copies each into its own buffer, row by row, which is a fast
# sequential read, and then writes the buffer's columns as rows of the target. Reading columns
# straight from the source is slow when its width is a power of two: a column's elements then fall
# in the same few sets of the cache, and evict each other.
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
