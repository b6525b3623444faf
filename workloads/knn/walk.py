"""The map step of the reduction: the references, a chunk at a time."""

from collections.abc import Iterator
from typing import Any

from crosskernel.kit import Job

from .workload import Params


def numbered_chunks(job: Job[Params]) -> Iterator[tuple[int, Any]]:
    """Each chunk after the index of its first row. At index 0, the running lists start empty.

    An empty place in a list holds index -1 at an infinite distance.
    """
    first = 0
    for (references,) in job.chunks(job.arrays.references):
        yield first, references
        first += references.shape[0]
