"""Equal tiles of rows and entries, multiplied in order and then summed from shared memory."""

from crosskernel.kit import Buffer, Job, Kernels, blocks, dtypes

from .tiles import count_tiles
from .workload import Params

# A thread multiplies `each` entries. The block's products must fit in 48 KiB of shared memory.
TUNABLE = {
    "block": (128, 64, 256, 512),
    "each": (8, 4, 6),
    "resident": (1024, 1536, 2048),
    "hint": (1, 0, 2),
    "align": (32, 1),
    "rows_each": (4, 1, 8),
}
kernels = Kernels(__file__)


def tile_size(job: Job[Params]) -> int:
    return job.tuning["block"] * job.tuning["each"] - job.tuning["align"] + 1


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {"first_rows": Buffer(count_tiles(job, tile_size(job)) + 1, "int32")}


def run(job: Job[Params]) -> None:
    a, block, each = job.arrays, job.tuning["block"], job.tuning["each"]
    rows, tiles = len(a.y), len(a.first_rows) - 1
    ROWS_EACH = job.tuning["rows_each"]
    compiled = kernels(
        T=dtypes.to_cuda(a.y.dtype),
        BLOCK=block,
        EACH=each,
        TILE=tile_size(job),
        ROWS_EACH=ROWS_EACH,
        RESIDENT=job.tuning["resident"],
        HINT=job.tuning["hint"],
        ALIGN=job.tuning["align"],
    )
    with job.stage("partition"):
        grid = blocks(rows, 256 * ROWS_EACH)
        compiled.partition[grid, 256](a.starts, a.first_rows, a.y, rows, tiles)
    with job.stage("multiply"):
        multiply = compiled.multiply[tiles, block]
        multiply(a.starts, a.columns, a.values, a.x, a.y, a.first_rows, len(a.values))
