"""How the simple kernels share out the work, so that even one query fills the device.

The references are cut into slabs. Each query gets a list for each slab, and the lists are merged.
"""

from crosskernel.kit import Job, blocks

from .workload import Params

ROWS_PER_NEIGHBOUR = 32  # In a shorter slab, most of the time goes on filling its list.
MOST_LISTED = 1 << 22  # Bounds the lists' memory, however many references there are.


def count_slabs(job: Job[Params], lists: int) -> int:
    """Enough for about that many lists in all."""
    m, k = job.shapes["indices"]
    slabs = blocks(min(lists, blocks(MOST_LISTED, k)), m)
    return min(slabs, blocks(job.most_rows("references"), ROWS_PER_NEIGHBOUR * k))
