"""E and M in one parallel region, on blocks that stay in cache, with a point in each lane."""

import numpy as np

from crosskernel.kit import Buffer, Job, OpenMP, blocks, require_listed

from .steps import iterate, total_rows
from .workload import LEAST_COUNT, LEAST_PIVOT, LEAST_REG, Params

# Points. Each block pays to add up its sums' lanes, but a long one leaves the first-level cache.
TUNABLE = {"block": (512, 256, 1024)}
MOST_LANES = 16
PAGE = 512  # Doubles. Threads' memory is a page apart, out of reach of each other's prefetching.
THREAD_WORK = 1 << 17  # Of rows × sums. Less is done before another thread could start.
kernels = OpenMP(__file__)


def unused_files(job: Job[Params]) -> tuple[str, ...]:
    return ("parts/diagonal.h",) if job.params.full else ("parts/full.h",)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    require_listed(job.tuning, TUNABLE)
    (k, width), n, d = job.shapes["start"], job.most_rows("points"), job.shapes["points"][1]
    threads = min(job.hardware.processors, blocks(n * k * width, THREAD_WORK))
    doubles = (d + k) * (job.tuning["block"] + MOST_LANES) // 2 + k * width
    return {
        "sums": Buffer((k, width), "float64"),
        "model": Buffer((k, width)),
        "own": Buffer((threads, PAGE * (blocks(doubles, PAGE) + 1)), "float64"),
    }


def run(job: Job[Params]) -> None:
    a, rows, d = job.arrays, total_rows(job), job.shapes["points"][1]
    threads, stride = a.own.shape
    module = kernels(D=d, K=len(a.start), FULL=job.params.full, BLOCK=job.tuning["block"])
    state = (a.start, a.mixture, a.previous, a.model, a.sums)
    floors = (job.params.reg, LEAST_REG, LEAST_COUNT, LEAST_PIVOT)

    def finish(step: int) -> None:
        module.finish(*state, threads, step, rows, *floors)

    def accumulate(points: np.ndarray, step: int) -> None:
        arrays, moments = (points, a.model, a.sums, a.own), step < job.params.iterations
        total = module.accumulate(*arrays, stride, threads, moments, len(points))
        a.log_likelihoods[step] += total / rows

    a.log_likelihoods[:] = 0
    iterate(job, finish, accumulate)
