"""Plain array code on one thread, in blocks so that the differences fit in memory."""

import numpy as np

from crosskernel.kit import Buffer, Job

from .parts.gaussians_numpy import Model, moments, prepare, refit, score
from .steps import iterate, shares_buffer, total_rows
from .workload import Params

TUNABLE = {"block": (2048, 512, 8192)}
MOST_ELEMENTS = 1 << 20  # In a temporary, however many components or columns there are.


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    k, width = job.shapes["start"]
    return {"sums": Buffer((k, width), "float64"), "shares": shares_buffer(job, k)}


def run(job: Job[Params]) -> None:
    a, rows = job.arrays, total_rows(job)
    k, d = len(a.start), a.points.shape[1]
    block = max(1, min(job.tuning["block"], MOST_ELEMENTS // (k * d)))
    model: Model

    def finish(step: int) -> None:
        nonlocal model
        a.previous[:], a.mixture[:] = a.mixture, refit(job, a.sums, rows) if step else a.start
        model = Model(*(part.astype(np.float32) for part in prepare(a.mixture, d, job.params.full)))
        a.sums[:], a.log_likelihoods[step] = 0, 0

    def expect(points: np.ndarray, step: int) -> None:
        for first in range(0, len(points), block):
            scores = score(points[first : first + block], model)
            top = scores.max(axis=0)
            shares = np.exp(scores - top)
            total = shares.sum(axis=0)
            a.shares[first : first + len(top)] = (shares / total).T
            a.log_likelihoods[step] += (top + np.log(total)).sum(dtype=np.float64) / rows

    def maximise(points: np.ndarray) -> None:
        for first in range(0, len(points), block):
            part = points[first : first + block]
            shares = a.shares[first : first + len(part)].T.astype(np.float64, order="C")
            a.sums += moments(part, shares, model)

    iterate(job, finish, expect, maximise)
