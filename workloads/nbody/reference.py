"""The accelerations in float64, and the check."""

import math

import numpy as np

from crosskernel.kit import Arrays, Check, Problem, close, parallel_for, usable_cores, worst_of

from .inputs import Params

# The oracle sums about this many pairs: all of 16,384 bodies, or a sample of more.
_MOST_PAIRS, _LEAST_SAMPLE = 1 << 28, 256
_TILE_PAIRS = 1 << 16
_EDGE = 32  # The first and last bodies are always sampled, since partial blocks are there.
_LEAST_NORMAL = 2.0**-126  # A GPU flushes what is smaller to 0.


def pulls_on(bodies: np.ndarray, rows: np.ndarray, softening: float) -> np.ndarray:
    """For each of those rows, its acceleration and then the sum of its terms' magnitudes."""
    positions, masses = (
        np.array(bodies[:, :3].T, np.float64, order="C"),
        bodies[:, 3].astype(np.float64),
    )
    width = min(len(bodies), _TILE_PAIRS // 8)
    height, sums = _TILE_PAIRS // width, np.zeros((len(rows), 4))

    def share(_: int, start: int, stop: int) -> None:
        for top in range(start, stop, height):
            own = slice(top, min(top + height, stop))
            for left in range(0, len(bodies), width):
                others = slice(left, left + width)
                gaps = positions[:, None, others] - positions[:, rows[own], None]
                squared = np.einsum("kij,kij->ij", gaps, gaps)
                cubed = squared + softening**2
                cubed *= np.sqrt(cubed)
                weights = np.divide(masses[others], cubed, out=cubed)
                sums[own, :3] += np.einsum("kij,ij->ik", gaps, weights)
                sums[own, 3] += np.einsum(
                    "ij,ij->i", np.sqrt(squared, out=squared), np.abs(weights, out=weights)
                )

    parallel_for(len(rows), share, usable_cores())
    return sums


def underflow_of(bodies: np.ndarray) -> float:
    """The most that an acceleration can lose to terms that are too small for float32."""
    return len(bodies) * _LEAST_NORMAL * max(1, 2 * float(np.ptp(bodies[:, :3], axis=0).max()))


def tolerance_for(n: int) -> float:
    """A term has up to 64 roundings' error, with an approximate root. A running sum adds up to one
    for each term, but in a long sum they cancel, and grow only as √n."""
    return 2.0**-24 * (64 + min(n, max(2048, 4 * math.sqrt(n))))


def oracle(problem: Problem[Params]) -> Arrays:
    bodies = problem.inputs["bodies"]
    n, rows = len(bodies), np.arange(len(bodies))
    if n * n > _MOST_PAIRS:
        sample = np.random.default_rng(0).choice(n, max(_MOST_PAIRS // n, _LEAST_SAMPLE), False)
        rows = np.union1d(sample, [rows[:_EDGE], rows[-_EDGE:]])
    sums = pulls_on(bodies, rows, problem.params.softening)
    return {"rows": rows, "sampled": sums[:, :3], "scale": sums[:, 3:]}


def check(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    bodies, got, rows = problem.inputs["bodies"], outputs["accelerations"], expected["rows"]
    tolerance = tolerance_for(len(bodies))
    scale = expected["scale"] + underflow_of(bodies) / tolerance
    if len(rows) == len(bodies):
        return close("accelerations", got, expected["sampled"], tolerance, scale)
    sampled = close("sampled accelerations", got[rows], expected["sampled"], tolerance, scale)
    return worst_of([sampled, _balance(problem, got, float(scale.mean()), tolerance)])


def _balance(problem: Problem[Params], got: np.ndarray, scale: float, tolerance: float) -> Check:
    """By Newton's third law the forces add up to 0, and a wrong one that is not sampled shows here.

    A generated case's rounding errors are independent, so they add in quadrature. A file's may all
    lean one way, as when it lists one cluster and then another.
    """
    masses, got = problem.inputs["bodies"][:, 3].astype(np.float64), got.astype(np.float64)
    with np.errstate(invalid="ignore"):
        total, sizes = masses @ got, masses * (scale + np.linalg.norm(got, axis=1))
    allowed = np.linalg.norm(sizes, 1 if "source" in problem.context else 2)
    return close("the sum of all forces", total, np.zeros(3), tolerance, float(allowed))
