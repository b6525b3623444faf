"""A thread per point, which adds it to shared sums in global memory with float64 atomics."""

from typing import Any

from crosskernel.kit import Buffer, Job, Kernels, blocks

from .lloyd import lloyd
from .workload import Params

TUNABLE = {"block": (256, 64, 128, 512, 1024)}
kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    k, d = job.shapes["start"]
    return {
        "sums": Buffer((k, d), "float64"),
        "counts": Buffer((k,), "int32"),
        "changed": Buffer((1,), "int32"),
    }


def run(job: Job[Params]) -> dict[str, int]:
    a, block = job.arrays, job.tuning["block"]
    k, d = job.shapes["start"]

    def assign(points: Any, labels: Any, mark: int) -> None:
        n = len(points)
        kernels.assign[blocks(n, block), block](
            points, a.centres, labels, a.sums, a.counts, a.changed, mark, n, d, k
        )

    def update() -> None:
        kernels.update[blocks(k, block), block](
            a.centres, a.chosen_by, a.sizes, a.sums, a.counts, d, k
        )

    def measure(points: Any, labels: Any) -> None:
        n = len(points)
        kernels.measure[blocks(n, block), block](points, a.centres, labels, a.inertia, n, d)

    kernels.begin[blocks(k, block), block](
        a.start, a.centres, a.sums, a.counts, a.changed, a.inertia, d, k
    )
    return lloyd(job, assign, update, measure, a.sums, a.counts)
