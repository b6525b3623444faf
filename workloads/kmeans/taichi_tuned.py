"""Tuned Taichi k-means. The shape picks how points are assigned, its regime.

`few` is for few centres, `narrow` for points of few columns, and `product`, a tiled matrix product,
for the rest. Each is a module in parts/. Calling a Taichi kernel from Python can take longer than a
pass, so one call does a whole pass, or several.
"""

from crosskernel.kit import MAX_ELEMENTS, Buffer, Job, Unavailable

from .parts import few_taichi, narrow_taichi, product_taichi
from .parts.plan_taichi import Plan, plan_for
from .parts.state_taichi import CENTRES, begin, changed, finish, measure
from .workload import Params

GPU_ONLY = True
TUNABLE = {
    "burst": (2, 1, 4),  # Short passes in a call. 4 gains little, and compiles far slower.
    "threads": (256, 128, 512),
}
SHORT_PASS = 1 << 30  # In multiply-adds. Below this, a call takes longer than its pass.
FILES = {
    "few": {"parts/few_taichi.py", "parts/block_sums_taichi.py"},
    "narrow": {"parts/narrow_taichi.py", "parts/block_sums_taichi.py"},
    "product": {"parts/product_taichi.py"},
}


def unused_files(job: Job[Params]) -> list[str]:
    used = FILES[plan_for(job).regime]
    return sorted(set().union(*FILES.values()) - used)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    plan = plan_for(job)
    rows = CENTRES + (1 + plan.replicas) * plan.k
    table = plan.lengths_at + plan.tiles * plan.width if plan.regime == "product" else 0
    if max(rows * (plan.d + 1), table, 32 * plan.k) > MAX_ELEMENTS:
        raise Unavailable(f"{plan.k:,} centres of {plan.d:,} columns overflow 32-bit indices")
    state = {"state": Buffer((rows, plan.d + 1), "float64")}
    return state | {"table": Buffer((table,))} if table else state


def passes_per_call(job: Job[Params], plan: Plan) -> int:
    """Short passes share a call if the host has nothing to do between them. The passes of a call
    are unrolled, so each adds to the compile time.
    """
    burst = job.tuning["burst"]
    short = plan.regime != "product" and job.shapes["points"][0] * plan.k * plan.d < SHORT_PASS
    unbroken = not job.params.converge and job.chunk_rows is None and job.ranks == 1
    return burst if short and unbroken and job.params.iterations % burst == 0 else 1


def run(job: Job[Params]) -> dict[str, int]:
    """Lloyd's loop in fewer calls: each one applies the last pass's update, then assigns."""
    a, plan, watch = job.arrays, plan_for(job), int(job.params.converge)
    burst = passes_per_call(job, plan)
    begin(a.start, a.state, plan)
    for passes in range(burst, job.params.iterations + 1, burst):
        with job.stage("assign and update"):
            for index, (points, labels) in enumerate(job.chunks(a.points, a.labels)):
                fresh = int(index == 0)
                if plan.regime == "product":
                    product_taichi.advance(points, labels, a.state, a.table, fresh, watch, plan)
                elif plan.regime == "few":
                    few_taichi.advance(points, labels, a.state, fresh, watch, burst, plan)
                else:
                    narrow_taichi.advance(points, labels, a.state, fresh, watch, burst, plan)
            if job.ranks > 1:
                job.merge(a.state[CENTRES + plan.k :])
        if watch and passes > 1 and not job.anywhere(changed(a.state)):
            break
    with job.stage("inertia"):
        finish(a.state, a.centres, a.chosen_by, a.sizes, a.inertia, plan)
        for points, labels in job.chunks(a.points, a.labels):
            measure(points, a.centres, labels, a.inertia, plan)
        job.merge(a.inertia)
    return {"passes": passes}
