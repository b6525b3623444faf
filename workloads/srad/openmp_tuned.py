"""A band of rows for each thread, and one vectorised pass over it an iteration, in place."""

from typing import Any

from crosskernel.kit import Buffer, Job, OpenMP, blocks

from .channels import names_of, shape_of, untouched
from .workload import Params, region_of

# Pixels that are summed in float32. Each run ends in a slow sum across a vector's lanes.
TUNABLE = {"run": (2048, 512, 1024)}
LINE = 16  # Floats in a cache line.
THREAD_WORK = 1 << 12  # Pixels. Fewer are updated in less time than a thread's two barriers take.
kernels = OpenMP(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    rows, cols = shape_of(job)
    threads = min(job.hardware.processors, rows, blocks(rows * cols, THREAD_WORK))
    # A spare cache line after each row holds the flow past the border, and keeps threads apart.
    pitch = LINE * (blocks(cols, LINE) + 1)
    return {"lines": Buffer((threads, 6, pitch)), "moments": Buffer((threads, 2), "float64")}


def run(job: Job[Params]) -> dict[str, Any]:
    a, p, shape = vars(job.arrays), job.params, shape_of(job)
    diffuse, region = kernels(RUN=job.tuning["run"]).diffuse, region_of(p, *shape)
    threads, _, pitch = a["lines"].shape
    for name in names_of(job):
        arrays = a[name], a[f"smooth_{name}"], a["lines"], a["moments"]
        diffuse(*arrays, p.time_step / 4, p.iterations, *shape, *region, pitch, threads)
    return untouched(job)
