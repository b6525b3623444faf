"""Scoring and refitting components in NumPy, from each point's difference from each mean."""

from typing import NamedTuple

import numpy as np

from crosskernel.core.job import Job

from .mixture import LEAST_COUNT, LEAST_REG, diagonals, join, outer, split
from .workload import Params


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
    diagonals(covariances)[:] += np.maximum(job.params.reg, LEAST_REG * diagonals(seconds))
    return join(counts / rows, split(job.arrays.mixture, d, full)[1] + shifts, covariances)


def prepare(mixture: np.ndarray, d: int, full: bool) -> Model:
    weights, means, covariances = split(mixture.astype(np.float64), d, full)
    scales = diagonals(covariances) ** -0.5
    constants = np.log(weights) + np.log(scales).sum(axis=1) - d / 2 * np.log(2 * np.pi)
    if not full:
        return Model(constants, means, scales * 0.5**0.5)
    # Cholesky's method would raise an error where rounding has left a covariance singular.
    values, vectors = np.linalg.eigh(covariances * outer(scales, scales, full))
    values = np.maximum(values, LEAST_REG / 16)
    whitening = vectors.transpose(0, 2, 1) * outer((2 * values) ** -0.5, scales, full)
    return Model(constants - np.log(values).sum(axis=1) / 2, means, whitening)


def score(points: np.ndarray, model: Model) -> np.ndarray:
    """Components × points."""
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
