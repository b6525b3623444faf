"""One call a pass: points in registers where they are short, a tiled matrix product otherwise."""

from crosskernel.core.errors import Unavailable
from crosskernel.core.job import Job
from crosskernel.core.problem import MAX_ELEMENTS, Buffer

from . import narrow_taichi, wide_taichi
from .plan_taichi import plan_for
from .state_taichi import CENTRES, begin, changed, finish, measure
from .workload import Params

GPU_ONLY = True
TUNABLE = {
    "resident": (2, 4, 3, 5, 6, 8),
    "threads": (256, 512, 128),
    "held": (32, 16, 64, 8),
    "copies": (32, 16, 8),
    "wide": (16, 8),
    "unroll": (1, 2, 4, 8),
    "burst": (1, 2, 4),
}


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    plan = plan_for(job)
    rows = CENTRES + (1 + plan.replicas) * plan.k
    table = plan.lengths_at + plan.tiles * plan.width if plan.kernel == "wide" else 0
    if max(rows * (plan.d + 1), table, 32 * plan.k) > MAX_ELEMENTS:
        raise Unavailable(f"{plan.k:,} centres of {plan.d:,} columns overflow 32-bit indices")
    state = {"state": Buffer((rows, plan.d + 1), "float64")}
    return state | {"table": Buffer((table,))} if table else state


def run(job: Job[Params]) -> dict[str, int]:
    """A call costs more than a short pass, so each update rides in the call that next assigns."""
    a, plan, watch = job.arrays, plan_for(job), int(job.params.converge)
    burst = job.tuning["burst"]
    if watch or job.chunk_rows or job.params.iterations % burst or plan.kernel == "wide":
        burst = 1
    begin(a.start, a.state, plan)
    for passes in range(burst, job.params.iterations + 1, burst):
        with job.stage("assign and update"):
            for index, (points, labels) in enumerate(job.chunks(a.points, a.labels)):
                fresh = int(index == 0)
                if plan.kernel == "wide":
                    wide_taichi.advance(points, labels, a.state, a.table, fresh, watch, plan)
                else:
                    narrow_taichi.advance(points, labels, a.state, fresh, watch, burst, plan)
        if watch and passes > 1 and not changed(a.state):
            break
    with job.stage("inertia"):
        finish(a.state, a.centres, a.chosen_by, a.sizes, a.inertia, plan)
        for points, labels in job.chunks(a.points, a.labels):
            measure(points, a.centres, labels, a.inertia, plan)
    return {"passes": passes}
