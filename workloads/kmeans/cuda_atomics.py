"""The sums move to the GPU, by float64 atomics in global memory, so a pass needs no copies."""

from typing import Any

from crosskernel.kit import Buffer, Job, Kernels, blocks

from .parts.labels_cuda import passes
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
    a, block, (k, d) = job.arrays, job.tuning["block"], job.shapes["start"]
    module = kernels(D=d)

    def accumulate(points: Any, labels: Any) -> None:
        n = len(points)
        module.accumulate[blocks(n, block), block](points, labels, a.sums, a.counts, n)

    def update() -> None:
        module.update[blocks(k, block), block](
            a.centres, a.chosen_by, a.sizes, a.sums, a.counts, d, k
        )

    module.begin[blocks(k, block), block](
        a.start, a.centres, a.sums, a.counts, a.changed, a.inertia, d, k
    )
    return passes(job, module, accumulate, update, a.sums, a.counts)
