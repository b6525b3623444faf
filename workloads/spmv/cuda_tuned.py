"""Equal tiles of rows and entries, multiplied in order and then summed from shared memory."""

from crosskernel.kit import Buffer, Job, Kernels, blocks, dtypes

from .tiles import count_tiles
from .workload import Params

# A thread multiplies `each` entries. The block's products must fit in 48 KiB of shared memory.
TUNABLE = {"block": (256, 64, 128, 512), "each": (8, 4, 6)}
ROWS_EACH = 4  # That a thread looks at, in the partition.
kernels = Kernels(__file__)


def tile_size(job: Job[Params]) -> int:
    """A block's loads start at a multiple of 32, so up to 31 of them come before its tile."""
    return job.tuning["block"] * job.tuning["each"] - 31


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {"first_rows": Buffer(count_tiles(job, tile_size(job)) + 1, "int32")}


def run(job: Job[Params]) -> None:
    a, block, each = job.arrays, job.tuning["block"], job.tuning["each"]
    rows, tiles = len(a.y), len(a.first_rows) - 1
    element, size = dtypes.to_cuda(a.y.dtype), tile_size(job)
    compiled = kernels(T=element, BLOCK=block, EACH=each, TILE=size, ROWS_EACH=ROWS_EACH)
    with job.stage("partition"):
        grid = blocks(rows, 256 * ROWS_EACH)
        compiled.partition[grid, 256](a.starts, a.first_rows, a.y, rows, tiles)
    with job.stage("multiply"):
        multiply = compiled.multiply[tiles, block]
        multiply(a.starts, a.columns, a.values, a.x, a.y, a.first_rows, len(a.values))
