"""Equal tiles of rows and entries, taken as threads become free, with the matrix prefetched."""

from crosskernel.kit import Buffer, Job, OpenMP, dtypes

from .tiles import count_tiles
from .workload import Params

# A tile must be long enough to repay two binary searches. `ahead` is in entries.
TUNABLE = {"tile": (32_768, 8_192, 131_072), "ahead": (512, 128, 256, 1024)}
kernels = OpenMP(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    tiles = count_tiles(job, job.tuning["tile"])
    return {"last_rows": Buffer(tiles, "int32"), "carries": Buffer(tiles, job.dtypes["y"])}


def run(job: Job[Params]) -> None:
    a = job.arrays
    compiled = kernels(T=dtypes.to_c(a.y.dtype), AHEAD=job.tuning["ahead"])
    sizes = len(a.y), len(a.carries), job.tuning["tile"]
    compiled.multiply(a.starts, a.columns, a.values, a.x, a.y, a.last_rows, a.carries, *sizes)
