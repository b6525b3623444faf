"""Cutting the work into equal tiles, whatever the rows' lengths.

Write out each row's entries, followed by one item for storing its sum. This list is the merge
path: entry i of row r has the place i + r on it, and row r begins at starts[r] + r. A tile is a
fixed number of places. So a huge row spreads over many tiles, and so do many empty ones.

A tile that begins at place p, in row r, begins at entry p − r. Finding that row for every tile is
the partition, and is part of every timed call.
"""

from crosskernel.kit import Job, blocks

from .workload import Params


def count_tiles(job: Job[Params], size: int) -> int:
    return blocks(job.shapes["values"][0] + job.shapes["y"][0], size)
