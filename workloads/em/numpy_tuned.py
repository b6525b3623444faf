"""Tuned NumPy EM: E and M are one matrix product each, on a block that stays in cache.

A thread owns a run of points. For each it forms the terms: 1, the coordinates, and their products.
A log density is a linear combination of those, so E is coefficients @ terms. The moments are their
weighted sums, so M is shares @ terms.T.

Expanding the square like this cancels digits. About the mixture's mean and in float64, more remain
than float32 has, except for a very tight component. That one is `direct`: computed from x − mean.
"""

import numpy as np

from crosskernel.kit import Buffer, Job, blocks, parallel_for

from .mixture import diagonals, join, outer
from .parts.gaussians_numpy import Model, moments, prepare, refit, score
from .steps import iterate, total_rows
from .workload import Params

# A block's size, for each thread up to CROWD. Large blocks leave the cache, but the more threads
# there are, the longer each call must be to outweigh their queue for the interpreter lock.
TUNABLE = {"block_kib": (2048, 512, 1024, 4096)}
CROWD = 16
MOST_CANCELLED = (
    2.0**20
)  # Cancellation may cost this factor of float64's precision: 32 bits remain.
LEAST_SHARE = 1 << 19  # The fewest terms and scores that are worth a thread.
DIRECT_ELEMENTS = 1 << 19  # The most values in a temporary array of differences.


def term_count(job: Job[Params]) -> int:
    """The terms of a point, or 0 if forming them would be slower than making all direct."""
    d, k = job.shapes["points"][1], job.shapes["start"][0]
    count = 1 + d + (d * (d + 1) // 2 if job.params.full else d)
    return count if count <= 4 * k * d else 0


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    (k, width), n, terms = job.shapes["start"], job.most_rows("points"), term_count(job)
    size = (terms or k * job.shapes["points"][1]) + 2 * k
    threads = min(job.hardware.processors, blocks(n * size, LEAST_SHARE))
    share, elements = blocks(n, threads), 128 * job.tuning["block_kib"] * min(threads, CROWD)
    # Blocks of equal size, an odd multiple of 8: rows a power of two apart would evict each other
    # from the cache.
    block = 8 * (blocks(share, 8 * blocks(share * size, elements)) | 1)
    return {
        "sums": Buffer((k, width), "float64"),
        "terms": Buffer((threads, terms, block), "float64"),
        "scores": Buffer((threads, k, block), "float64"),
        "powers": Buffer((threads, k, block)),
    }


class Expansion:
    """A model as coefficients of the terms, and the way back from their sums to moments."""

    def __init__(self, model: Model, weights: np.ndarray, usable: bool) -> None:
        self.full, d = model.whitening.ndim == 3, model.means.shape[1]
        self.origin = weights @ model.means / weights.sum()
        offsets = self.offsets = model.means - self.origin
        if self.full:
            precisions = model.whitening.transpose(0, 2, 1) @ model.whitening
            pulls = (precisions @ offsets[:, :, None])[:, :, 0]
            i, j = self.pairs = np.tril_indices(d)
            squares = precisions[:, i, j] * np.where(i == j, 1, 2)
        else:
            squares = precisions = model.whitening**2
            pulls = precisions * offsets
        self.coefficients = join(model.constants - np.vecdot(pulls, offsets), 2 * pulls, -squares)
        cancelled = np.vecdot(diagonals(precisions), offsets**2)
        self.model, self.direct = model, (cancelled > MOST_CANCELLED) | (not usable)

    def fill(self, terms: np.ndarray, points: np.ndarray) -> None:
        d = len(self.origin)
        centred = np.subtract(points.T, self.origin[:, None], out=terms[1 : 1 + d])
        if not self.full:
            np.square(centred, out=terms[1 + d :])
            return
        for i in range(d):
            at = 1 + d + i * (i + 1) // 2
            np.multiply(centred[: i + 1], centred[i], out=terms[at : at + i + 1])

    def moments(self, totals: np.ndarray, reg: float) -> np.ndarray:
        """Turn sums of terms into moments about each mean. A component whose moments cancel, as
        when it collapses in one step, is marked direct.
        """
        (k, d), full = self.offsets.shape, self.full
        counts, about_origin, seconds = totals[:, 0], totals[:, 1 : 1 + d], totals[:, 1 + d :]
        if full:
            (i, j), seconds = self.pairs, np.empty((k, d, d))
            seconds[:, i, j] = seconds[:, j, i] = totals[:, 1 + d :]
        squares = diagonals(seconds).copy()
        firsts = about_origin - counts[:, None] * self.offsets
        seconds -= outer(self.offsets, about_origin, full) + outer(firsts, self.offsets, full)
        left = diagonals(seconds) + reg * counts[:, None]
        self.direct |= (squares > MOST_CANCELLED * left).any(axis=1)
        return join(counts, firsts, seconds)


def run(job: Job[Params]) -> None:
    a, rows, d = job.arrays, total_rows(job), job.shapes["points"][1]
    threads, count, block = a.terms.shape
    expansion: Expansion

    def finish(step: int) -> None:
        nonlocal expansion
        a.previous[:], a.mixture[:] = a.mixture, refit(job, a.sums, rows) if step else a.start
        expansion = Expansion(prepare(a.mixture, d, job.params.full), a.mixture[:, 0], count > 0)
        a.sums[:], a.log_likelihoods[step] = 0, 0

    def accumulate(points: np.ndarray, step: int) -> None:
        direct = np.flatnonzero(expansion.direct)
        model = Model(*(part[direct] for part in expansion.model))
        size = min(block, blocks(DIRECT_ELEMENTS, max(1, model.means.size)))

        def share(thread: int, start: int, stop: int) -> tuple[float, np.ndarray, np.ndarray]:
            log_likelihood, totals = 0.0, np.zeros((len(a.sums), count))
            direct_sums = np.zeros((len(direct), a.sums.shape[1]))
            for first in range(start, stop, size):
                part = points[first : min(first + size, stop)]
                terms, scores, powers = (
                    array[thread, :, : len(part)] for array in (a.terms, a.scores, a.powers)
                )
                if count:
                    expansion.fill(terms, part)
                    np.matmul(expansion.coefficients, terms, out=scores)
                if direct.size:
                    scores[direct] = score(part, model)
                top = scores.max(axis=0)
                # Only the large terms needed float64, and float32's exponential is much quicker.
                np.exp(np.subtract(scores, top, out=powers), out=powers)
                total = powers.sum(axis=0)
                log_likelihood += top.sum() + np.log(total).sum(dtype=np.float64)
                if step < job.params.iterations:
                    shares = np.divide(powers, total, out=scores)
                    totals += shares @ terms.T
                    if direct.size:
                        direct_sums += moments(part, shares[direct], model)
            return log_likelihood, totals, direct_sums

        parts = zip(*parallel_for(len(points), share, threads), strict=True)
        log_likelihood, totals, direct_sums = (np.sum(part, axis=0) for part in parts)
        sums = expansion.moments(totals, job.params.reg) if count else np.empty_like(a.sums)
        # If that marked more components direct, their sums are unusable: do the chunk again.
        if np.count_nonzero(expansion.direct) > len(direct):
            accumulate(points, step)
            return
        sums[direct] = direct_sums
        a.sums += sums
        a.log_likelihoods[step] += log_likelihood / rows

    a.terms[:, :1] = 1
    iterate(job, finish, accumulate)
