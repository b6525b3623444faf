"""Three kernels a step, with the shares in global memory between E and M."""

from typing import Any

from crosskernel.kit import Buffer, Job, Kernels, blocks

from .steps import iterate, shares_buffer, total_rows
from .workload import LEAST_COUNT, LEAST_PIVOT, LEAST_REG, Params

TUNABLE = {"block": (128, 64, 256), "slab": (1024, 256, 4096)}
MOST_SLABS = 65_535  # A grid's height.
kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    k, width = job.shapes["start"]
    return {
        "sums": Buffer((k, width), "float64"),
        "model": Buffer((k, width)),
        "shares": shares_buffer(job, k),
    }


def run(job: Job[Params]) -> None:
    a, block, rows = job.arrays, job.tuning["block"], total_rows(job)
    k, width = job.shapes["start"]
    module = kernels(D=job.shapes["points"][1], K=k, FULL=job.params.full)
    state = (a.start, a.mixture, a.previous, a.model, a.sums, a.log_likelihoods)
    floors = (job.params.reg, LEAST_REG, LEAST_COUNT, LEAST_PIVOT)

    def finish(step: int) -> None:
        module.finish[k, 1](*state, step, rows, *floors)

    def expect(points: Any, step: int) -> None:
        n = len(points)
        module.expect[blocks(n, block), block](
            points, a.model, a.shares, a.log_likelihoods, step, rows, n
        )

    def maximise(points: Any) -> None:
        n = len(points)
        slab = max(job.tuning["slab"], blocks(n, MOST_SLABS))
        grid = (blocks(k * width, block), blocks(n, slab))
        module.maximise[grid, block](points, a.model, a.shares, a.sums, slab, n)

    iterate(job, finish, expect, maximise)
