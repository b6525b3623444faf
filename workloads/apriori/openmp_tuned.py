"""Threads count their own baskets in cache-sized slabs, sharing the ANDs of common prefixes."""

import numpy as np

from crosskernel.kit import Arrays, Buffer, Job, OpenMP, blocks

from .levels import Level, mine
from .workload import WORDS, Params

TUNABLE = {
    # Groups of baskets in a slab, of 128 bytes an item. More of them spread a candidate's overhead,
    # until the slab outgrows the L2 cache.
    "slab": (16, 8, 32, 64),
    "tile": (4, 2),  # Pairs are counted tile × tile at a time, with a register for each sum.
}
SLAB_BYTES = 1 << 23  # With very many items, slabs are narrowed to stay within this.
# A slab's rows after its items', for a candidate's prefixes. An itemset of this size would follow a
# level that is too large to index.
SPARE_ROWS = 32
LINE_BYTES = 64
kernels = OpenMP(__file__)


def slab_shape(job: Job[Params]) -> tuple[int, int]:
    """Its most rows, and its most groups of baskets."""
    rows = job.shapes["baskets"][1] + SPARE_ROWS
    fitting = SLAB_BYTES // (4 * WORDS * rows)
    return rows, max(1, min(job.tuning["slab"], job.most_rows("baskets"), fitting))


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    """The slabs have a cache line to spare, so that they can start on one."""
    rows, width = slab_shape(job)
    words = job.hardware.processors * rows * width * WORDS // 2 + LINE_BYTES // 8
    return {"slabs": Buffer((words,), "int64"), "places": Buffer((2, rows), "int32")}


def run(job: Job[Params]) -> Arrays:
    a, threads, (rows, width) = job.arrays, job.hardware.processors, slab_shape(job)
    slabs = a.slabs[-a.slabs.ctypes.data % LINE_BYTES // 8 :].view(np.uint64)
    built = kernels(TILE=job.tuning["tile"])

    def count(level: Level) -> None:
        candidates, size = level.itemsets.shape
        for (baskets,) in job.chunks(a.baskets):
            groups, items, _ = baskets.shape
            # Threads divide the baskets. If there are too few, they divide the candidates too.
            most = min(threads, max(1, blocks(groups, width)))
            parts = max(n for n in range(1, most + 1) if threads % n == 0)
            partials = np.empty((parts, candidates + LINE_BYTES // 4), np.int32)
            arrays = (baskets, level.itemsets, level.counts, partials, slabs, *a.places)
            built.count(*arrays, groups, items, candidates, size, rows, width, parts, threads)

    return mine(job, count)
