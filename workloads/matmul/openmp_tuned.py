"""Packed factors, blocks that fit the caches, and a tile of sums in vector registers."""

from crosskernel.kit import Buffer, Job, OpenMP, blocks, dtypes

from .workload import Params

# The most that a block may be. A slab of b, depth × width, must fit in a core's second-level cache.
# It is packed again for every block, which costs the less the taller that is.
TUNABLE = {"height": (1024, 256, 512), "width": (144, 288, 576), "depth": (512, 128, 256)}
ROWS, COLUMNS = 8, 48  # Multiples of the sides of a tile, whichever the processor.
LINE = 16  # Floats in a cache line.
WIDEST = 2048
kernels = OpenMP(__file__)


def block_shape(job: Job[Params]) -> tuple[int, int, int]:
    """A block's height and width, and a slab's depth."""
    (m, n), (k, _), threads = job.shapes["c"], job.shapes["b"], job.hardware.processors
    tallest, widest, deepest = (job.tuning[side] for side in ("height", "width", "depth"))
    # With few rows, reading b is most of the work, and memory is fastest in long runs.
    stretched = min(WIDEST, widest * max(1, tallest // m))
    down, across = blocks(m, tallest), blocks(n, stretched)
    # Cut the longer side further, until the threads get equal numbers of blocks.
    while down * across % threads and down * across < 8 * threads:
        if m / down > n / across:
            down += 1
        else:
            across += 1
    height, width = blocks(m, down * ROWS) * ROWS, blocks(n, across * COLUMNS) * COLUMNS
    return height, width, blocks(k, blocks(k, deepest * widest // max(width, widest)))


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    (m, k), (height, width, depth) = job.shapes["a"], block_shape(job)
    return {
        "panels": Buffer((blocks(m, ROWS) * ROWS * k,), "float32"),
        "buffers": Buffer((job.hardware.processors * (depth + height) * width + LINE,), "float32"),
    }


def run(job: Job[Params]) -> None:
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    kernels(T=dtypes.to_c(c.dtype)).multiply(
        a, b, c, job.arrays.panels, job.arrays.buffers, *c.shape, len(b), *block_shape(job)
    )
