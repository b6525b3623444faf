"""What the CUDA rungs above `simple` share. They differ in how they label and accumulate."""

from collections.abc import Callable
from typing import Any

from crosskernel.kit import Buffer, Job, Kernels, Unavailable, blocks

from ..lloyd import lloyd
from ..slabs import SLAB_ROWS, slab_buffers
from ..workload import Params

BLOCK = 256  # The simple variant's default.
TABLE_BYTES = 32 << 10  # With a tile of centres, within the 48 KiB that every card gives a block.
MOST_COLUMNS = 128  # Of a point in registers. A thread has 255.


def buffers_if_points_fit(job: Job[Params]) -> dict[str, Buffer]:
    if (d := job.shapes["start"][1]) > MOST_COLUMNS:
        raise Unavailable(
            f"it keeps a point in registers, so takes {MOST_COLUMNS} columns, not {d:,}"
        )
    return slab_buffers(job)


def table_bytes(job: Job[Params]) -> int:
    """The shared memory for a block's sums, or 0 if they do not fit."""
    needed = int(job.arrays.totals.nbytes)
    return needed if needed <= TABLE_BYTES else 0


def with_tables(job: Job[Params], n: int) -> tuple[int, int, int]:
    """The launch of a kernel whose blocks each have a table: about enough to fill the GPU once."""
    return min(blocks(n, BLOCK), 8 * job.hardware.processors), BLOCK, table_bytes(job)


def compiled(job: Job[Params], kernels: Kernels) -> Kernels:
    return kernels(D=job.shapes["start"][1], BLOCK=BLOCK, IN_SHARED=table_bytes(job) > 0)


def passes(
    job: Job[Params], module: Kernels, assign: Callable[[Any, Any, int], None]
) -> dict[str, int]:
    """The simple variant's loop, with a warp to merge each sum."""
    a, (k, d) = job.arrays, job.shapes["start"]

    def update() -> None:
        module.merge_by_warp[blocks(a.totals.size, BLOCK // 32), BLOCK](
            a.sums, a.totals, len(a.sums), k
        )
        module.update[blocks(k * d, BLOCK), BLOCK](a.centres, a.chosen_by, a.sizes, a.totals, k)

    def measure(points: Any, labels: Any) -> None:
        grid = blocks(len(points), BLOCK * SLAB_ROWS)
        module.measure[grid, BLOCK](points, a.centres, labels, a.inertia, len(points), d)

    module.begin[blocks(a.sums.size, BLOCK), BLOCK](
        a.start, a.centres, a.sums, a.changed, a.inertia, a.sums.size, k
    )
    return lloyd(job, assign, update, measure, a.sums)
