"""A thread per point, and private sums per slab of rows."""

from typing import Any

from crosskernel.kit import Buffer, Job, Kernels, blocks

from .lloyd import lloyd
from .slabs import SLAB_ROWS, slab_buffers
from .workload import Params

TUNABLE = {"block": (256, 64, 128, 512, 1024)}
kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return slab_buffers(job)


def run(job: Job[Params]) -> dict[str, int]:
    a, block = job.arrays, job.tuning["block"]
    (k, d), slabs = job.shapes["start"], len(a.sums)
    module, cells = kernels(D=d), slabs * k * (d + 1)

    def assign(points: Any, labels: Any, mark: int) -> None:
        n = len(points)
        module.label[blocks(n, block), block](points, a.centres, labels, a.changed, mark, n, k)
        module.accumulate[blocks(slabs * (d + 1), block), block](
            points, labels, a.sums, slabs, n, k
        )

    def update() -> None:
        module.merge[blocks(k * (d + 1), block), block](a.sums, a.totals, slabs, k)
        module.update[blocks(k * d, block), block](a.centres, a.chosen_by, a.sizes, a.totals, k)

    def measure(points: Any, labels: Any) -> None:
        n = len(points)
        module.measure[blocks(n, block * SLAB_ROWS), block](
            points, a.centres, labels, a.inertia, n, d
        )

    module.begin[blocks(cells, block), block](
        a.start, a.centres, a.sums, a.changed, a.inertia, cells, k
    )
    return lloyd(job, assign, update, measure, a.sums)
