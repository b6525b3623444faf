"""Lloyd's loop, as a generalised reduction. Every implementation supplies its three steps."""

from collections.abc import Callable
from typing import Any

from crosskernel.kit import Job

from .workload import Params


def lloyd(
    job: Job[Params],
    assign: Callable[[Any, Any, int], object],
    update: Callable[[], object],
    measure: Callable[[Any, Any], object],
    *sums: Any,
) -> dict[str, int]:
    """Run the passes, then total the inertia.

    `assign(points, labels, mark)` labels a chunk and adds it to the partial `sums`. If `mark` is
    not 0 and a label changes, it stores `mark` in the scratch array `changed`, which starts at 0.
    `update()` merges the sums into new centres and clears them. `measure(points, labels)` adds a
    chunk to the inertia. Unless convergence is asked for, the host never waits for the device.
    """
    arrays = job.arrays
    for passes in range(1, job.params.iterations + 1):
        mark = passes if job.params.converge else 0
        with job.stage("assign"):
            for points, labels in job.chunks(arrays.points, arrays.labels):
                assign(points, labels, mark)
        with job.stage("update"):
            job.merge(*sums)
            update()
        if mark > 1 and not job.anywhere(job.fetch(arrays.changed, "int32")[0] == mark):
            break
    with job.stage("inertia"):
        for points, labels in job.chunks(arrays.points, arrays.labels):
            measure(points, labels)
        job.merge(arrays.inertia)
    return {"passes": passes}
