"""Cache-sized tiles, each transposed into a private buffer by vector shuffles."""

import math

from crosskernel.kit import Buffer, Job, OpenMP, blocks, dtypes

from .workload import Params

# The largest side of a tile of 4-byte elements. The tile must fit in a core's second-level cache.
TUNABLE = {"tile": (512, 15, 64, 128, 256, 1024)}
LINE_BYTES = 64
TILES_A_THREAD = 4  # At least, on a small matrix, so that no thread has much more than another.
kernels = OpenMP(__file__)


def tile_shape(job: Job[Params]) -> tuple[int, int, int]:
    """A tile's height and width in the source, and the length of its buffer's rows."""
    rows, columns = job.shapes["source"]
    size = dtypes.to_numpy(job.dtypes["source"]).itemsize
    line = LINE_BYTES // size
    share = rows * columns // (TILES_A_THREAD * job.hardware.processors)
    area = max(line * line, min(share, job.tuning["tile"] ** 2 * 4 // size))
    width = min(columns, area // min(rows, math.isqrt(area)))
    height = min(rows, area // width)
    # Divide each side evenly, in whole cache lines.
    height, width = (
        min(whole, blocks(blocks(whole, blocks(whole, part)), line) * line)
        for whole, part in ((rows, height), (columns, width))
    )
    # With an odd number of lines in a row, a column's lines fall in different sets of the cache.
    return height, width, height if height < line else (blocks(height, line) | 1) * line


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    _, width, stride = tile_shape(job)
    return {"buffers": Buffer((job.hardware.processors, width, stride), job.dtypes["source"])}


def run(job: Job[Params]) -> None:
    # Only bits are moved, so integers stand in for every type of their size.
    bits = f"u{job.arrays.source.itemsize}"
    arrays = [x.view(bits) for x in (job.arrays.source, job.arrays.target, job.arrays.buffers)]
    sizes = *job.shapes["source"], *tile_shape(job), job.params.turns
    for _ in range(job.params.launches):
        kernels(T=dtypes.to_c(bits)).transpose(*arrays, *sizes)
