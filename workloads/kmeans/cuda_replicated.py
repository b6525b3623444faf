"""A private copy of the sums for each thread, merged after every pass, as in Ma et al."""

from typing import Any

from crosskernel.kit import Buffer, Job, Kernels, blocks

from .lloyd import lloyd
from .workload import Params

TUNABLE = {"block": (256, 64, 128, 512, 1024)}
REPLICA_BYTES = 256 << 20  # All of it is merged in every pass.
kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    k, d = job.shapes["start"]
    room = max(1, REPLICA_BYTES // (8 * k * (d + 1)))
    copies = min(room, 256 * job.hardware.processors, job.most_rows("points"))
    return {
        "replicas": Buffer((k * (d + 1), copies), "float64"),
        "sums": Buffer((k, d), "float64"),
        "counts": Buffer((k,), "int32"),
        "changed": Buffer((1,), "int32"),
    }


def run(job: Job[Params]) -> dict[str, int]:
    a, block = job.arrays, job.tuning["block"]
    k, d = job.shapes["start"]
    cells, copies = a.replicas.shape

    def assign(points: Any, labels: Any, mark: int) -> None:
        n = len(points)
        kernels.assign[blocks(n, block), block](points, a.centres, labels, a.changed, mark, n, d, k)
        kernels.accumulate[blocks(copies, 32), 32](points, labels, a.replicas, copies, n, d)

    def update() -> None:
        kernels.merge[cells, 32](a.replicas, a.sums, a.counts, copies, d)
        job.merge(a.sums, a.counts)
        kernels.update[blocks(k, block), block](
            a.centres, a.chosen_by, a.sizes, a.sums, a.counts, d, k
        )

    def measure(points: Any, labels: Any) -> None:
        n = len(points)
        kernels.measure[blocks(n, block), block](points, a.centres, labels, a.inertia, n, d)

    kernels.clear[blocks(cells * copies, block), block](a.replicas, cells * copies)
    kernels.begin[blocks(k, block), block](
        a.start, a.centres, a.sums, a.counts, a.changed, a.inertia, d, k
    )
    return lloyd(job, assign, update, measure)
