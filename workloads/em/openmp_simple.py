"""Three parallel loops a step, with the shares in memory between E and M."""

import numpy as np

from crosskernel.kit import Buffer, Job, OpenMP

from .steps import iterate, shares_buffer, total_rows
from .workload import LEAST_COUNT, LEAST_PIVOT, LEAST_REG, Params

TUNABLE = {"slab": (1024, 256, 4096)}
kernels = OpenMP(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    k, width = job.shapes["start"]
    return {
        "sums": Buffer((k, width), "float64"),
        "model": Buffer((k, width)),
        "shares": shares_buffer(job, k),
    }


def run(job: Job[Params]) -> None:
    a, rows = job.arrays, total_rows(job)
    module = kernels(D=job.shapes["points"][1], K=len(a.start), FULL=job.params.full)
    state = (a.start, a.mixture, a.previous, a.model, a.sums)
    floors = (job.params.reg, LEAST_REG, LEAST_COUNT, LEAST_PIVOT)

    def finish(step: int) -> None:
        module.finish(*state, job.hardware.processors, step, rows, *floors)

    def expect(points: np.ndarray, step: int) -> None:
        a.log_likelihoods[step] += module.expect(points, a.model, a.shares, len(points)) / rows

    def maximise(points: np.ndarray) -> None:
        module.maximise(points, a.model, a.shares, a.sums, job.tuning["slab"], len(points))

    a.log_likelihoods[:] = 0
    iterate(job, finish, expect, maximise)
