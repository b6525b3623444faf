"""How the tuned GPU variants divide the work: a warp sweeps down a strip of a pair's table.

A cell holds its score + gap × (row + column). Then gaps cost nothing, the borders are 0, and a
cell is max(northwest + weight, west, north), with weight = score + 2 × gap. Residues beyond the
ends weigh 0, so the last cell is carried to the strip's corner with no masks.

A strip hands its east edge to the next through `edges`, which has a slot for each row: the cell in
the low half, and in the high half the strip that it is meant for. One store publishes both, so no
fence is needed. Warps take strips by an atomic ticket, and a strip's west neighbour has an earlier
one, so it is running or done: no card can deadlock, in whatever order it starts them.
"""

from typing import Any, NamedTuple

import numpy as np

from crosskernel.kit import Buffer, Job

from .tracing import moves_buffer
from .workload import WIDTH, Params


class Layout(NamedTuple):
    letters: int
    columns: int  # For each lane.
    pack: int  # Weights to a word.
    unroll: int
    traceback: bool


def layout_of(job: Job[Params]) -> Layout:
    """All negative weights lose alike, so only the greatest decides whether they fit in bytes."""
    matrix, columns = job.host_inputs["matrix"], job.tuning["per_lane"]
    pack = 4 if matrix.max() + 2 * job.params.gap < 128 else 1
    # More than eight unpacked columns would outgrow 48 KiB of shared memory.
    columns = min(columns, 8 * pack)
    return Layout(len(matrix), columns, pack, job.tuning["unroll"], job.params.traceback)


def buffers(job: Job[Params]) -> dict[str, Buffer]:
    pairs = job.host_inputs["pairs"]
    handed_on = pairs[:, WIDTH].max() > 32 * layout_of(job).columns
    slots = int(pairs[-1, :2].sum()) if handed_on else 0
    return {"edges": Buffer((slots + 1,), "int64"), "moves": moves_buffer(job, "int32")}


def send_queue(job: Job[Params], layout: Layout) -> tuple[Any, int]:
    """The queue, and the number of strips.

    The first tickets are the pairs' first strips. The queue lists the rest as (pair, strip), after
    a row that holds the next ticket.
    """
    cols, width = job.host_inputs["pairs"][:, WIDTH], 32 * layout.columns
    wide = np.flatnonzero(cols > width)
    more = (cols[wide] - 1) // width
    queue = np.zeros((1 + more.sum(), 2), np.int32)
    queue[1:, 0] = wide.repeat(more)
    queue[1:, 1] = np.arange(1, len(queue)) - (more.cumsum() - more).repeat(more)
    return job.send(queue), len(cols) + len(queue) - 1
