"""Launches tuned Taichi EM, in the regime that plan.py picks: `fused` or `apart`.

Calling a Taichi kernel from Python can take longer than a step, so the call that does E first
finishes the step before it, and short steps share a call.
"""

from crosskernel.kit import MAX_ELEMENTS, Buffer, Job, Unavailable, blocks

from .parts.apart_taichi import expect, maximise
from .parts.fused_taichi import advance
from .parts.state_taichi import THREADS, begin, end, previous_at
from .plan import MOST_TERMS, Plan, fused_grid, plan_for
from .steps import shares_buffer, total_rows
from .workload import Params

GPU_ONLY = True
TUNABLE = {
    "resident": (3, 2, 4),  # Fused blocks for each multiprocessor.
    "batch": (2, 1, 4),  # Points that a fused thread takes for one logarithm.
    "held": (8, 4),  # Points in a thread's tile, where E is apart. Halved for full covariances.
    "burst": (3, 1, 7),  # Short fused steps in a call.
}
SHORT_STEP = 1 << 28  # In terms of the sums. Below this, a call takes longer than its step.
FEW_CELLS = 16  # A component this small leaves registers for twice the blocks.


def unused_files(job: Job[Params]) -> list[str]:
    return ["parts/apart_taichi.py" if plan_for(job).fused else "parts/fused_taichi.py"]


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    plan = plan_for(job)
    if blocks(job.most_rows("points"), MOST_TERMS) * plan.tiles > MAX_ELEMENTS:
        raise Unavailable(f"{plan.tiles:,} tiles of sums for so many rows overflow 32-bit indices")
    return {
        "state": Buffer((previous_at(plan) + plan.k * plan.width,)),
        "sums": Buffer((plan.width, plan.k), "float64"),
        **({} if plan.fused else {"shares": shares_buffer(job, plan.padded_k)}),
    }


def steps_per_call(job: Job[Params], plan: Plan) -> int:
    """Short steps share a call if the host has nothing to do between them. The steps of a call are
    unrolled, so each adds to the compile time.
    """
    steps, burst = job.params.iterations + 1, job.tuning["burst"]
    short = plan.fused and job.shapes["points"][0] * plan.k * plan.width < SHORT_STEP
    unbroken = job.chunk_rows is None and job.ranks == 1
    return burst if short and unbroken and steps > burst and steps % burst == 0 else 1


def run(job: Job[Params]) -> None:
    a, plan, rows, last = job.arrays, plan_for(job), total_rows(job), job.params.iterations
    slots, batch, burst = THREADS // plan.lanes, job.tuning["batch"], steps_per_call(job, plan)
    held = job.tuning["held"] // (2 if plan.full else 1)
    wave = job.hardware.processors * job.tuning["resident"] * (2 if plan.width <= FEW_CELLS else 1)
    begin(a.start, a.state, a.log_likelihoods, plan)
    for step in range(0, last + 1, burst):
        if step:
            job.merge(a.sums)
        for index, (points,) in enumerate(job.chunks(a.points)):
            n, arrays = points.shape[0], (points, a.state, a.sums)
            rest = (a.log_likelihoods, int(index == 0), step, rows, job.params.reg)
            if plan.fused:
                grid = fused_grid(blocks(n, slots * batch), batch, wave)
                with job.stage("finish, E and M, fused"):
                    advance(*arrays, *rest, grid, batch, burst, plan)
                continue
            with job.stage("finish and E, fused"):
                expect(*arrays, a.shares, *rest, blocks(n, slots * held), held, plan)
            if step < last:
                with job.stage("M"):
                    maximise(*arrays, a.shares, plan)
    job.merge(a.log_likelihoods)
    end(a.state, a.mixture, a.previous, plan)
