"""EM's loop, as a generalised reduction. Every implementation supplies its steps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from crosskernel.kit import MAX_ELEMENTS, Buffer, Job, Unavailable

from .workload import Params


def iterate(
    job: Job[Params],
    finish: Callable[[int], object],
    expect: Callable[[Any, int], object],
    maximise: Callable[[Any], object] | None = None,
) -> None:
    """Run the steps, and one more E for the final log-likelihood. The host never waits.

    `expect(points, step)` shares a chunk among the components, and adds its part of
    `log_likelihoods[step]`. `maximise(points)` adds the chunk's moments to the scratch array
    `sums`; without it, `expect` does that too. `finish(step)` turns the sums, or at step 0 the
    start, into that step's mixture. It prepares that for `expect`, and clears what both add to.
    """
    arrays, last = job.arrays, job.params.iterations
    for step in range(last + 1):
        if step:
            job.merge(arrays.sums)
        with job.stage("finish"):
            finish(step)
        for (points,) in job.chunks(arrays.points):
            with job.stage("E" if maximise else "E and M, fused"):
                expect(points, step)
            if maximise and step < last:
                with job.stage("M"):
                    maximise(points)
    job.merge(arrays.log_likelihoods)


def total_rows(job: Job[Params]) -> int:
    """Of all ranks."""
    rows = np.array([job.shapes["points"][0]], np.int64)
    job.merge(rows)
    return int(rows[0])


def shares_buffer(job: Job[Params], components: int) -> Buffer:
    """What E hands to M, where they are apart: a row for each point of a chunk."""
    rows = job.most_rows("points")
    if rows * components > MAX_ELEMENTS:
        raise Unavailable(
            f"the shares of {rows:,} points in {components:,} components overflow 32-bit indices"
        )
    return Buffer((rows, components))
