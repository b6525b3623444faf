"""Launches tuned CUDA EM, in the regime that plan.py picks: `fused` or `apart`.

The components are refitted on the GPU too, so the host never waits between steps.
"""

from typing import Any

from crosskernel.kit import Buffer, Job, Kernels, blocks, require_listed

from .plan import MOST_TERMS, fused_grid, plan_for
from .steps import iterate, shares_buffer, total_rows
from .workload import LEAST_COUNT, LEAST_PIVOT, LEAST_REG, Params

TUNABLE = {
    "resident": (3, 4, 2),  # Blocks on a multiprocessor, which bounds each thread's registers.
    "batch": (4, 2, 1),  # Points that a fused thread works on at once.
    "held": (8, 4),  # Points in a thread's tile, where E is apart. Halved for full covariances.
}
BLOCK = 128
STAGED_FLOATS = 2048  # Floats of points that `fused` copies at once. Each copy costs two barriers.
FEW_CELLS = 16  # A component this small leaves registers for twice the blocks.
kernels = Kernels(__file__)


def unused_files(job: Job[Params]) -> list[str]:
    return ["parts/apart.cuh" if plan_for(job).fused else "parts/fused.cuh"]


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    plan = plan_for(job)
    require_listed(job.tuning, TUNABLE)
    return {
        "sums": Buffer((plan.k, plan.width), "float64"),
        "model": Buffer((plan.width, plan.padded_k)),
        **({} if plan.fused else {"shares": shares_buffer(job, plan.padded_k)}),
    }


def run(job: Job[Params]) -> None:
    a, plan, rows = job.arrays, plan_for(job), total_rows(job)
    slots, held = BLOCK // plan.lanes, job.tuning["held"] // (2 if plan.full else 1)
    turns = 4 * min(8, blocks(STAGED_FLOATS, 4 * slots * plan.d))
    resident = job.tuning["resident"] * (2 if plan.fused and plan.width <= FEW_CELLS else 1)
    module = kernels(
        D=plan.d,
        K=plan.k,
        FULL=plan.full,
        FUSED=plan.fused,
        LANES=plan.lanes,
        PADDED=plan.padded_k,
        TILES=plan.tiles,
        BLOCK=BLOCK,
        RESIDENT=resident,
        BATCH=job.tuning["batch"],
        TURNS=turns,
        HELD=held,
        RUN=MOST_TERMS,
    )
    state = (a.start, a.mixture, a.previous, a.model, a.sums, a.log_likelihoods)
    floors = (job.params.reg, LEAST_REG, LEAST_COUNT, LEAST_PIVOT)

    def finish(step: int) -> None:
        module.finish[plan.padded_k, BLOCK](*state, step, rows, *floors)

    def fused(points: Any, step: int) -> None:
        n = len(points)
        grid = fused_grid(blocks(n, slots * turns), turns, job.hardware.processors * resident)
        module.fused[grid, BLOCK](points, a.model, a.sums, a.log_likelihoods, step, rows, n)

    def expect(points: Any, step: int) -> None:
        n = len(points)
        module.expect[blocks(n, slots * held), BLOCK](
            points, a.model, a.shares, a.log_likelihoods, step, rows, n
        )

    def maximise(points: Any) -> None:
        n = len(points)
        grid = blocks(blocks(n, MOST_TERMS) * plan.tiles, BLOCK)
        module.maximise[grid, BLOCK](points, a.model, a.shares, a.sums, n)

    iterate(job, finish, *((fused,) if plan.fused else (expect, maximise)))
