"""A private copy of the sums for each thread, as in Ma et al., so that no atomics queue."""

from typing import Any

from crosskernel.kit import Buffer, Job, Kernels, blocks

from .parts.labels_cuda import passes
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
    a, block, (k, d) = job.arrays, job.tuning["block"], job.shapes["start"]
    module = kernels(D=d)
    cells, copies = a.replicas.shape

    def accumulate(points: Any, labels: Any) -> None:
        module.accumulate[blocks(copies, 32), 32](points, labels, a.replicas, copies, len(points))

    def update() -> None:
        module.merge[cells, 32](a.replicas, a.sums, a.counts, copies, d)
        job.merge(a.sums, a.counts)
        module.update[blocks(k, block), block](
            a.centres, a.chosen_by, a.sizes, a.sums, a.counts, d, k
        )

    module.clear[blocks(cells * copies, block), block](a.replicas, cells * copies)
    module.begin[blocks(k, block), block](
        a.start, a.centres, a.sums, a.counts, a.changed, a.inertia, d, k
    )
    return passes(job, module, accumulate, update)
