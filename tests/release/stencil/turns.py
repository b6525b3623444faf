"""The two arrays that the iterations write in turn. Every implementation shares this."""

from collections.abc import Iterator
from typing import Any

from crosskernel import kit


def scratch(job: kit.Job) -> dict[str, kit.Buffer]:
    return {"spare": kit.Buffer(job.shapes["x"])}


def turns(job: kit.Job) -> Iterator[tuple[Any, Any]]:
    """Each iteration's source and target. The input is never written, and the last target is y."""
    source = job.arrays.x
    for left in reversed(range(job.params.iterations)):
        target = job.arrays.spare if left % 2 else job.arrays.y
        yield source, target
        source = target
