"""The arrays that an implementation works on: one channel at a time, between two buffers."""

from collections.abc import Iterator
from typing import Any

from crosskernel.kit import Job

from .workload import Params


def shape_of(job: Job[Params]) -> tuple[int, ...]:
    """Every channel has the same rows and columns."""
    return next(iter(job.shapes.values()))


def channels(job: Job[Params]) -> Iterator[tuple[Any, Any, Any]]:
    """Each channel, and the two arrays that iterations write in turn, ending in its output."""
    arrays = vars(job.arrays)
    for name in names_of(job):
        targets = arrays[f"smooth_{name}"], arrays["spare"]
        yield arrays[name], *(targets if job.params.iterations % 2 else targets[::-1])


def untouched(job: Job[Params]) -> dict[str, Any]:
    """What `run` returns: with no iterations, the inputs stand for the outputs."""
    names = [] if job.params.iterations else names_of(job)
    return {f"smooth_{name}": getattr(job.arrays, name) for name in names}


def names_of(job: Job[Params]) -> list[str]:
    return [name for name in job.shapes if not name.startswith("smooth_")]
