"""What the CUDA rungs below `simple` share. They differ only in how they sum the points."""

from collections.abc import Callable
from typing import Any

from crosskernel.kit import Job, Kernels, blocks

from ..lloyd import lloyd
from ..workload import Params

MEASURED_ROWS = 32  # For each atomic addition to the inertia, as in the simple variant.


def passes(
    job: Job[Params],
    module: Kernels,
    accumulate: Callable[[Any, Any], object],
    update: Callable[[], object],
    *sums: Any,
) -> dict[str, int]:
    """Lloyd's loop, where `accumulate(points, labels)` follows the labelling of each chunk."""
    a, block, (k, d) = job.arrays, job.tuning["block"], job.shapes["start"]

    def assign(points: Any, labels: Any, mark: int) -> None:
        n = len(points)
        module.label[blocks(n, block), block](points, a.centres, labels, a.changed, mark, n, k)
        accumulate(points, labels)

    def measure(points: Any, labels: Any) -> None:
        grid = blocks(len(points), block * MEASURED_ROWS)
        module.measure[grid, block](points, a.centres, labels, a.inertia, len(points), d)

    return lloyd(job, assign, update, measure, *sums)
