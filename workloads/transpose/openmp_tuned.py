"""Cache-sized tiles, each transposed into a private buffer by vector shuffles."""

import math

from crosskernel.kit import Buffer, Job, OpenMP, blocks, dtypes

from .workload import Params

TUNABLE = {
    # The largest side of a tile of 4-byte elements. The tile and its place in the target must fit
    # in a core's second-level cache.
    "tile": (256, 15, 64, 128, 512, 1024),
    "prefetch": (2, 1, 0),  # Both matrices, the source alone, or neither.
    "stream": (8, 0, 64),  # MiB of a thread's share, above which the target bypasses the cache.
}
CACHED_BYTES = 1 << 20  # Of a thread's share. Less stays in cache, so prefetching it only costs.
THREAD_WORK = 1 << 14  # Of elements × turns. Fewer are moved before another thread could start.
LINE_BYTES = 64
TILES_A_THREAD = 4  # At least, on a small matrix, so that no thread has much more than another.
kernels = OpenMP(__file__)


def count_threads(job: Job[Params]) -> int:
    moved = math.prod(job.shapes["source"]) * job.params.turns
    return min(job.hardware.processors, blocks(moved, THREAD_WORK))


def tile_shape(job: Job[Params]) -> tuple[int, int, int]:
    """A tile's height and width in the source, and the length of its buffer's rows."""
    rows, columns = job.shapes["source"]
    size = dtypes.to_numpy(job.dtypes["source"]).itemsize
    line = LINE_BYTES // size
    share = rows * columns // (TILES_A_THREAD * count_threads(job))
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
    return {"buffers": Buffer((count_threads(job), width, stride), job.dtypes["source"])}


def run(job: Job[Params]) -> None:
    # Only bits are moved, so integers stand in for every type of their size.
    bits = f"u{job.arrays.source.itemsize}"
    arrays = [x.view(bits) for x in (job.arrays.source, job.arrays.target, job.arrays.buffers)]
    threads = len(job.arrays.buffers)
    sizes = *job.shapes["source"], *tile_shape(job), job.params.turns, threads
    share_bytes = job.arrays.source.nbytes / threads
    prefetch = job.tuning["prefetch"] if share_bytes > CACHED_BYTES else 0
    stream = int(share_bytes > job.tuning["stream"] << 20)
    compiled = kernels(T=dtypes.to_c(bits), PREFETCH=prefetch, STREAM=stream)
    for _ in range(job.params.launches):
        compiled.transpose(*arrays, *sizes)
