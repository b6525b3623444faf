"""Tiles of samples in the cache, vectors of voxels in registers, and sines by polynomial."""

from typing import Any

from crosskernel.kit import Job, OpenMP

from .sums import sum_and_solve
from .workload import Params

TUNABLE = {
    "tile": (1024, 512, 4096),  # Samples, of 20 bytes each. The threads meet twice for each tile.
    "vectors": (3, 2, 4, 6),  # Of voxels. More hide more latency, until the registers run out.
}
THREAD_WORK = 1 << 14  # Of samples × voxels. Less is done before another thread could start.
kernels = OpenMP(__file__)


def run(job: Job[Params]) -> dict[str, Any]:
    compiled = kernels(TILE=job.tuning["tile"], VECTORS=job.tuning["vectors"])

    def add(k: Any, phi: Any, values: Any, voxels: Any, sums: Any, first: int, stop: int) -> None:
        threads = min(job.hardware.processors, 1 + len(k) * (stop - first) // THREAD_WORK)
        compiled.add(k, phi, values, voxels, sums, len(k), first, stop, threads)

    return sum_and_solve(job, add)
