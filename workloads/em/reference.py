"""EM in float64. It works in blocks on all cores, so no n×k matrix is held."""

from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from crosskernel.kit import Arrays, Problem, for_all_cores, parallel_for, usable_cores

from .inputs import Params
from .mixture import LEAST_COUNT, LEAST_PIVOT, diagonals, join, outer, split, whiten

# Expanding a square loses this factor of float64's precision, at most, and keeps 32 bits.
MOST_CANCELLED = 2.0**20
ROUNDING = 2.0**-46  # Of a float64 moment. Added to diagonals, it keeps covariances positive.
_BLOCK_ELEMENTS = for_all_cores(1 << 18)  # Larger temporaries are freed, and fault in again.


class Gaussians:
    """A mixture, ready to score blocks of points.

    Full covariances use each point's difference from each mean. Diagonal ones expand the square
    about the mixture's mean, which makes a step two matrix products; but a component too tight
    for that uses differences too.
    """

    def __init__(
        self, mixture: np.ndarray, d: int, full: bool, least_pivot: float = LEAST_PIVOT
    ) -> None:
        self.full = full
        weights, self.means, covariances = split(mixture.astype(np.float64), d, full)
        self.variances = diagonals(covariances)
        if full:
            self.whitening = whiten(covariances, least_pivot)
            self.precisions = np.square(self.whitening).sum(axis=1)  # Their diagonals.
        else:
            self.whitening, self.precisions = self.variances**-0.5, 1 / self.variances
        half_log_dets = -np.log(diagonals(self.whitening)).sum(axis=1)
        self.constants = np.log(weights) - half_log_dets - d / 2 * np.log(2 * np.pi)
        # Rounded, so that a constant column is exactly zero about it.
        self.origin = (weights @ self.means / weights.sum()).astype(np.float32).astype(np.float64)
        self.offsets = self.means - self.origin
        self.lengths = (self.offsets**2 * self.precisions).sum(axis=1)
        self.direct = np.flatnonzero(full | (self.lengths > MOST_CANCELLED))

    def total(self, points: np.ndarray, body: Callable[["Block"], tuple[Any, ...]]) -> list[Any]:
        """Add up what `body` gives for each block of points."""
        k, d = self.means.shape
        step = max(16, _BLOCK_ELEMENTS // (k + d + len(self.direct) * d))

        def share(_: int, start: int, stop: int) -> list[Any]:
            totals = None
            for first in range(start, stop, step):
                parts = body(Block(self, points[first : min(first + step, stop)]))
                totals = [*parts] if totals is None else [*map(np.add, totals, parts)]
            return totals or []

        with threadpool_limits(1):
            shares = parallel_for(len(points), share, min(usable_cores(), 1 + len(points) // step))
        return [sum(parts) for parts in zip(*shares, strict=True)]


class Block:
    """The E step for some points. Arrays are components × points."""

    def __init__(self, gaussians: Gaussians, points: np.ndarray) -> None:
        g = self.gaussians = gaussians
        columns = self.columns = np.ascontiguousarray(points.T, np.float64)
        self.gaps = columns - g.means[g.direct, :, None]
        if g.full:
            self.distances = _squares(g.whitening @ self.gaps)
        else:
            centred = columns - g.origin[:, None]
            self.powers = np.vstack([centred, centred**2])
            self.distances = np.hstack([-2 * g.offsets * g.precisions, g.precisions]) @ self.powers
            self.distances += g.lengths[:, None]
            self.distances[g.direct] = _squares(g.whitening[g.direct, :, None] * self.gaps)
        scores = g.constants[:, None] - self.distances / 2
        top = scores.max(axis=0)
        scores -= top
        # Subnormal shares would change nothing, and slow every product.
        self.shares = np.exp(np.maximum(scores, -300, out=scores), out=scores)
        total = self.shares.sum(axis=0)
        self.shares /= total
        self.log_likelihood = (top + np.log(total)).sum()

    def moments(self, shares: np.ndarray) -> np.ndarray:
        """Each component's count, and its first and second moments about its mean."""
        g, counts = self.gaussians, shares.sum(axis=1)
        if g.full:
            weighted = shares[:, None] * self.gaps
            return join(counts, weighted.sum(axis=2), weighted @ self.gaps.transpose(0, 2, 1))
        about_origin, squares = np.hsplit(shares @ self.powers.T, 2)
        first = about_origin - counts[:, None] * g.offsets
        second = squares - g.offsets * (about_origin + first)
        for c in np.flatnonzero((squares > MOST_CANCELLED * second).any(axis=1)):
            gaps = self.columns - g.means[c, :, None]
            first[c], second[c] = gaps @ shares[c], gaps**2 @ shares[c]
        return join(counts, first, second)


def maximised(
    sums: np.ndarray, means: np.ndarray, rows: int, params: Params, least_reg: float = ROUNDING
) -> np.ndarray:
    """The mixture that follows from moments about `means`."""
    counts = sums[:, 0] + LEAST_COUNT
    _, shifts, seconds = split(sums / counts[:, None], means.shape[1], params.full)
    covariances = seconds - outer(shifts, shifts, params.full)
    added = np.maximum(params.reg, least_reg * diagonals(seconds))
    diagonals(covariances)[:] = np.abs(diagonals(covariances)) + added
    return join(counts / rows, means + shifts, covariances)


def oracle(problem: Problem[Params], update: Callable[..., np.ndarray] = maximised) -> Arrays:
    points, params = problem.inputs["points"], problem.params
    previous = mixture = problem.inputs["start"]
    totals = []
    for _ in range(params.iterations):
        gaussians = Gaussians(mixture, points.shape[1], params.full, ROUNDING)
        total, sums = gaussians.total(points, lambda b: (b.log_likelihood, b.moments(b.shares)))
        totals.append(total)
        previous, mixture = mixture, update(sums, gaussians.means, len(points), params)
    gaussians = Gaussians(mixture, points.shape[1], params.full, ROUNDING)
    totals += gaussians.total(points, lambda block: (block.log_likelihood,))
    means = np.array(totals) / len(points)
    return {"mixture": mixture, "previous": previous, "log_likelihoods": means}


def _squares(vectors: np.ndarray) -> np.ndarray:
    return np.einsum("cji,cji->ci", vectors, vectors)
