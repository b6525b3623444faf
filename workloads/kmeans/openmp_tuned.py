"""One parallel region to a pass, which labels tiles of points in vector lanes and adds them up."""

import numpy as np

from crosskernel.kit import Buffer, Job, OpenMP, blocks, require_listed

from .lloyd import lloyd
from .workload import Params

TUNABLE = {
    "vectors": (4, 2, 8),  # Of points in a tile. More hide latency, until registers run out.
    "group": (6, 4, 5),  # Centres that the product scores at once. Registers bound it too.
}
MOST_LANES = 16
PAGE = 512  # Doubles. Threads' memory is a page apart, out of reach of each other's prefetching.
THREAD_WORK = 1 << 17  # Of rows × (k + 16) × d. Less is done before another thread could start.
kernels = OpenMP(__file__)


def uses_product(job: Job[Params]) -> bool:
    """Scores halve the work for each column, but add some for each centre and for each point."""
    k, d = job.shapes["start"]
    return d >= 8 and k >= 16


def unused_files(job: Job[Params]) -> tuple[str, ...]:
    return () if uses_product(job) else ("parts/product.h",)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    require_listed(job.tuning, TUNABLE)
    n, (k, d) = job.most_rows("points"), job.shapes["start"]
    threads = min(job.hardware.processors, blocks(n * (k + 16) * d, THREAD_WORK))
    tile_doubles = d * job.tuning["vectors"] * MOST_LANES // 2
    return {
        "changed": Buffer((1,), "int32"),
        "totals": Buffer((k, d + 1), "float64"),
        "own": Buffer((threads, PAGE * (blocks(k * (d + 1) + tile_doubles, PAGE) + 1)), "float64"),
        "origin": Buffer((d,)),
        "weights": Buffer((k + job.tuning["group"], d + 1)),
    }


def run(job: Job[Params]) -> dict[str, int]:
    a, p, product = job.arrays, job.params, uses_product(job)
    (k, d), (threads, stride) = a.start.shape, a.own.shape
    module = kernels(D=d, PRODUCT=product, VECTORS=job.tuning["vectors"], GROUP=job.tuning["group"])

    def assign(points: np.ndarray, labels: np.ndarray, mark: int) -> None:
        arrays = points, a.centres, a.origin, a.weights, labels, a.totals, a.own
        if module.assign(*arrays, stride, threads, len(points), k):
            a.changed[0] = mark

    def update() -> None:
        module.update(a.centres, a.chosen_by, a.sizes, a.totals, k)

    def measure(points: np.ndarray, labels: np.ndarray) -> None:
        a.inertia[0] += module.measure(points, a.centres, labels, threads, len(points))

    a.centres[:], a.totals[:], a.changed[0], a.inertia[0] = a.start, 0, 0, 0
    if job.chunk_rows or job.stream or job.ranks > 1:  # Python must fetch chunks, or merge sums.
        return lloyd(job, assign, update, measure, a.totals)
    with job.stage("assign and update"):
        arrays = a.points, a.centres, a.origin, a.weights, a.labels, a.totals, a.own
        extents = stride, threads, len(a.points), k
        passes = module.iterate(*arrays, a.chosen_by, a.sizes, *extents, p.iterations, p.converge)
    with job.stage("inertia"):
        measure(a.points, a.labels)
    return {"passes": passes}
