"""Scoring and refitting components in NumPy, from each point's difference from each mean."""

from typing import NamedTuple

import numpy as np

from crosskernel.kit import Job

from ..mixture import LEAST_COUNT, LEAST_REG, diagonals, join, outer, split, whiten
from ..workload import Params


class Model(NamedTuple):
    """A point's log density, weight included, is constant − ‖whitening·(x − mean)‖²."""

    constants: np.ndarray
    means: np.ndarray
    whitening: np.ndarray


def refit(job: Job[Params], sums: np.ndarray, rows: int) -> np.ndarray:
    """The next mixture, from moments about the present means."""
    d, full = job.shapes["points"][1], job.params.full
    counts = sums[:, 0] + LEAST_COUNT
    _, shifts, seconds = split(sums / counts[:, None], d, full)
    covariances = seconds - outer(shifts, shifts, full)
    if full:
        covariances = (covariances + covariances.transpose(0, 2, 1)) / 2
    added = np.maximum(job.params.reg, LEAST_REG * diagonals(seconds))
    diagonals(covariances)[:] = np.abs(diagonals(covariances)) + added
    return join(counts / rows, split(job.arrays.mixture, d, full)[1] + shifts, covariances)


def prepare(mixture: np.ndarray, d: int, full: bool) -> Model:
    weights, means, covariances = split(mixture.astype(np.float64), d, full)
    whitening = whiten(covariances) if full else covariances**-0.5
    constants = np.log(weights) + np.log(diagonals(whitening)).sum(axis=1)
    return Model(constants - d / 2 * np.log(2 * np.pi), means, whitening * 0.5**0.5)


def score(points: np.ndarray, model: Model) -> np.ndarray:
    """Log densities, as components × points."""
    gaps = np.ascontiguousarray(points.T) - model.means[:, :, None]
    full = model.whitening.ndim == 3
    whitened = model.whitening @ gaps if full else model.whitening[:, :, None] * gaps
    return model.constants[:, None] - np.einsum("cji,cji->ci", whitened, whitened)


def moments(points: np.ndarray, shares: np.ndarray, model: Model) -> np.ndarray:
    gaps = np.ascontiguousarray(points.T) - model.means[:, :, None]
    weighted = shares[:, None] * gaps
    full = model.whitening.ndim == 3
    seconds = weighted @ gaps.transpose(0, 2, 1) if full else np.vecdot(weighted, gaps)
    return join(shares.sum(axis=1), weighted.sum(axis=2), seconds)
