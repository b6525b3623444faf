"""EM's check. Rounding errors can grow from step to step, so the tight part looks at one step.

The last step is repeated in float64 from the mixture that it started from. The steps before it are
held to a float64 run through their log-likelihoods.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec import structs

from crosskernel.kit import Arrays, Check, Problem, failed, worst_of

from .inputs import Params
from .mixture import LEAST_COUNT, LEAST_REG, diagonals, outer, split
from .reference import Block, Gaussians, maximised, oracle

SCORE_ROUNDING = 2.0**-21  # Of the terms of a log density: eight float32 roundings.
SUM_ROUNDING = 2.0**-15  # Of a quotient of two float32 sums of 512 terms, at worst.
RUN_TOLERANCE = 1e-5  # Of the number of columns plus the log-likelihood's size.
NUDGE, PARTED = 2.0**-20, 1 / 64  # Of a parameter's scale; and of the run's tolerance.
ULP = 2.0**-23


def check(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    d, full = problem.inputs["points"].shape[1], problem.params.full
    for name, buffer in problem.outputs.items():
        if (shape := outputs[name].shape) != buffer.shape:
            return failed("shape", f"{name} has shape {shape}, expected {buffer.shape}")
        if count := int(np.count_nonzero(~np.isfinite(outputs[name]))):
            return failed("values that are not finite", f"{name} holds {count:,} of them", count)
    mixtures = outputs["previous"], outputs["mixture"]
    weights, _, covariances = split(np.vstack(mixtures), d, full)
    if min(weights.min(), diagonals(covariances).min()) <= 0:
        return failed("no mixture", "a weight or a variance is not positive")
    before, after = (Gaussians(mixture, d, full) for mixture in mixtures)
    last_step = worst_of(_last_step(problem, outputs, before, after))
    run = _run(problem, outputs, expected, excusable=last_step.passed)
    if last_step.passed and run.passed:
        return structs.replace(last_step, detail=run.detail)
    return worst_of([last_step, run])


def _last_step(
    problem: Problem[Params], outputs: Arrays, before: Gaussians, after: Gaussians
) -> Iterator[Check]:
    points, params = problem.inputs["points"], problem.params
    (rows, d), full = points.shape, params.full

    def step(block: Block) -> tuple[Any, ...]:
        slack = _score_slack(block)
        of_point = slack.sum(axis=0)
        # A share moves with its own score's error and against the others', unless it is 0 or 1.
        doubts = (1 - 2 * block.shares) * slack + block.shares * of_point
        moments = block.moments(block.shares), block.moments(np.abs(doubts))
        return block.log_likelihood, of_point.sum(), *moments

    *first, sums, doubts = before.total(points, step)
    last = after.total(points, lambda block: (block.log_likelihood, _score_slack(block).sum()))
    wanted, allowed = np.transpose([first, last]) / rows
    got = outputs["log_likelihoods"][-2:]
    yield _within("the last two log-likelihoods", got, wanted, allowed, "their own mixtures")

    weights, means, covariances = split(maximised(sums, before.means, rows, params), d, full)
    counts = sums[:, :1] + LEAST_COUNT
    _, shifts, seconds = split(sums / counts, d, full)
    count_doubts, _, second_doubts = split(doubts / counts, d, full)
    relative = SUM_ROUNDING + count_doubts[:, None]
    sizes = diagonals(seconds) + 2 * shifts**2 + params.reg  # Sums are about the old mean.
    roots = np.sqrt(relative * sizes + np.abs(diagonals(second_doubts)))
    for name, got, wanted, allowed in zip(
        ("weights", "means", "covariances"),
        split(outputs["mixture"], d, full),
        (weights, means, covariances),
        (
            relative[:, 0] * weights,
            np.sqrt(relative) * roots + ULP * np.abs(means),
            outer(roots, roots, full),
        ),
        strict=True,
    ):
        yield _within(name, got, wanted, allowed, "the last step in float64")


def _score_slack(block: Block) -> np.ndarray:
    """How far float32 may be from each log density, times the share that depends on it."""
    g = block.gaussians
    # Where columns are correlated, whitening a point cancels by about this factor.
    cancelling = np.sqrt((g.variances * g.precisions).mean(axis=1, keepdims=True))
    terms = cancelling / 2 * block.distances + (np.abs(g.constants[:, None]) + 2)
    return SCORE_ROUNDING * terms * block.shares


def _run(problem: Problem[Params], outputs: Arrays, expected: Arrays, excusable: bool) -> Check:
    """Some runs magnify any rounding: equal components drift apart, or a covariance is singular.

    So if a result strays, float64 is run again with errors of float32's size put in. From the step
    where that parts from the first run, neither is the answer, and the comparison ends.
    """
    got, wanted = outputs["log_likelihoods"], expected["log_likelihoods"]
    allowed = RUN_TOLERANCE * (problem.inputs["points"].shape[1] + np.abs(wanted))
    whole = _within("log_likelihoods", got, wanted, allowed, "a float64 run")
    if whole.passed or not excusable:
        return whole
    parted = np.abs(_nudged_run(problem) - wanted) > PARTED * allowed
    if not parted.any():
        return whole
    end = int(parted.argmax())
    part = _within("log_likelihoods", got[:end], wanted[:end], allowed[:end], "a float64 run")
    note = f"rounding changes the run from step {end}; earlier steps and the last were checked"
    return structs.replace(part, detail=note) if part.passed else part


def _nudged_run(problem: Problem[Params]) -> np.ndarray:
    rng = np.random.default_rng(0)

    def update(sums: np.ndarray, old: np.ndarray, rows: int, params: Params) -> np.ndarray:
        mixture = maximised(sums, old, rows, params, LEAST_REG)
        weights, means, covariances = split(mixture, old.shape[1], params.full)
        weights *= 1 + NUDGE * rng.standard_normal(weights.shape)
        means += NUDGE * np.sqrt(diagonals(covariances)) * rng.standard_normal(means.shape)
        means[:] = means.astype(np.float32)
        diagonals(covariances)[:] *= 1 + NUDGE * rng.random(means.shape)
        return mixture

    return oracle(problem, update)["log_likelihoods"]


def _within(
    name: str, got: np.ndarray, wanted: np.ndarray, allowed: np.ndarray, source: str
) -> Check:
    errors = np.abs(got - wanted) / allowed
    at = np.unravel_index(errors.argmax(), errors.shape)
    count, detail = int(np.count_nonzero(~(errors <= 1))), ""
    if count:
        detail = (
            f"{name}[{', '.join(map(str, at))}] is {got[at]:.9g}, against {wanted[at]:.9g} from "
            f"{source} ({count:,} of {got.size:,} are off)"
        )
    measure = f"error of {name}, as a share of its allowance"
    return Check(count == 0, measure, float(errors[at]), 1, count, detail)
