"""Apriori's loop, as a generalised reduction. Every implementation supplies the counting."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from crosskernel.kit import Arrays, Buffer, Job, blocks

from .candidates import Search
from .workload import Params


class Level(NamedTuple):
    itemsets: Any  # On the device: a row of ascending items for each candidate, rows in order.
    counts: Any  # On the device, and zero at first: the partial result.
    parents: np.ndarray  # On the host, ascending: equal where candidates differ only at the end.
    items: int  # That are frequent, from level 2 on, whose candidates are all their pairs.


def mine(job: Job[Params], count: Callable[[Level], object]) -> Arrays:
    """`count(level)` walks the chunks of baskets, and adds each to `level.counts`."""
    search, items = Search(job.shapes["baskets"][1], job.params), 0
    while len(search.candidates):
        with job.stage("copies"):
            itemsets = job.send(search.candidates)
            counts = job.transfers.allocate(Buffer((len(search.candidates),), "int32"))
            job.transfers.fill(counts, 0)
        with job.stage("count"):
            count(Level(itemsets, counts, search.parents, items))
        with job.stage("copies"):
            job.merge(counts)
            totals = job.fetch(counts, "int32")
        with job.stage("candidates"):
            search.advance(totals)
        items = len(search.items)
    return search.results()


def parts_for(job: Job[Params], tiles: int, slabs: int) -> int:
    """How many blocks share the slabs of baskets, for each of that many tiles of candidates.

    Enough to fill the GPU many times over, and no more, since each ends in atomic additions.
    """
    wanted = blocks(job.tuning["blocks"] * job.hardware.processors, tiles)
    return blocks(slabs, blocks(slabs, wanted))
