"""A parallel loop over the points, and private sums per slab of rows."""

from typing import Any

from crosskernel.kit import Buffer, Job, OpenACC

from .lloyd import lloyd
from .slabs import slab_buffers
from .workload import Params

kernels = OpenACC(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return slab_buffers(job)


def run(job: Job[Params]) -> dict[str, int]:
    a, (k, d), slabs = job.arrays, job.shapes["start"], len(job.arrays.sums)
    module = kernels(D=d)

    def assign(points: Any, labels: Any, mark: int) -> None:
        module.label(points, a.centres, labels, a.changed, mark, len(points), k)
        module.accumulate(points, labels, a.sums, slabs, len(points), k)

    def update() -> None:
        module.update(a.sums, a.totals, a.centres, a.chosen_by, a.sizes, slabs, k)

    def measure(points: Any, labels: Any) -> None:
        module.measure(points, a.centres, labels, a.inertia, len(points))

    module.begin(a.start, a.centres, a.sums, a.changed, a.inertia, slabs * k * (d + 1), k)
    return lloyd(job, assign, update, measure, a.sums)
