"""Preconditioned conjugate gradients for (F^H F + λ W^H W) ρ = F^H d, on the host.

The iterations run in float32, which is faster. Its rounding makes the running residual drift from
the true one. So every so often the latest steps are added to a float64 image, and the residual is
worked out again in float64. The image thus reaches float64's accuracy. If the drift is ever large,
the system is too ill-conditioned for float32, and the solver starts again in float64.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .grids import as_complex, as_pairs
from .inputs import Params
from .system import Matrix, Preconditioner, spectrum_of

SPENT = 1e-15  # A residual at which float64 has nothing more to give.
_FALL = 1e-2  # The residual is corrected whenever it has fallen by this factor, and at the end.
_MOST_DRIFT = 1e-3  # Of the corrected residual.


class Solution(NamedTuple):
    image: np.ndarray
    iterations: int
    residual: float
    reliable: bool  # If not, rounding stopped the solver.


def reconstruct(
    q: np.ndarray, fhd: np.ndarray, links: np.ndarray | None, params: Params
) -> dict[str, np.ndarray]:
    """From the two sums, as rows of a real and an imaginary part."""
    dimensions, strength = 2 if len(fhd) == params.grid**2 else 3, params.strength or 0.0
    fhd = as_complex(fhd).reshape((params.grid,) * dimensions)
    q = as_complex(q).reshape(*(2 * params.grid,) * (dimensions - 1), params.grid)
    # Both sides are scaled to about 1, so that any units stay within float32's range.
    weight, size = (float(np.abs(q).max()) + strength) or 1.0, _norm(fhd) or 1.0
    scaled = q / weight, fhd / size, links, strength / weight
    with np.errstate(all="ignore"):  # An overflow in float32 counts as drift.
        found = _solve(*scaled, params, np.complex64)
    if not found.reliable:
        found = _solve(*scaled, params, np.complex128)
    return {
        "image": as_pairs(found.image * (size / weight)),
        "iterations": np.array(found.iterations),
        "residual": np.array(found.residual),
    }


def _solve(
    q: np.ndarray,
    fhd: np.ndarray,
    links: np.ndarray | None,
    strength: float,
    params: Params,
    dtype: DTypeLike,
) -> Solution:
    """F^H d has a norm of 1, so `left`, the residual's norm, is relative to it."""
    spectrum, preconditioner = spectrum_of(q), Preconditioner(q, links, strength, dtype)
    matrix, exact = (Matrix(spectrum, links, strength, kind) for kind in (dtype, np.complex128))
    image, true_residual = np.zeros_like(fhd), fhd.copy()  # As of the last correction.
    residual = fhd.astype(dtype)
    steps, direction = np.zeros_like(residual), np.zeros_like(residual)
    left = corrected = _norm(fhd)
    iterations, energy, goal = 0, 1.0, max(params.tolerance, SPENT)
    while iterations < params.iterations and left > goal:
        downhill = preconditioner.apply(residual)
        previous, energy = energy, _dot(residual, downhill)
        direction *= energy / previous
        direction += downhill
        response = matrix.apply(direction)
        curvature = _dot(direction, response)
        if not (energy > 0 and curvature > 0):  # Rounding outweighs λ, so a step would diverge.
            return Solution(image + steps, iterations, left, False)
        residual -= np.multiply(response, energy / curvature, out=response)
        steps += np.multiply(direction, energy / curvature, out=response)
        iterations, left = iterations + 1, _norm(residual)
        if iterations < params.iterations and left > max(goal, _FALL * corrected):
            continue
        image += steps
        true_residual -= exact.apply(steps.astype(np.complex128))
        left = corrected = _norm(true_residual)
        if dtype == np.complex64 and not _norm(true_residual - residual) < _MOST_DRIFT * left:
            return Solution(image, iterations, left, False)
        residual[...], steps[...] = true_residual, 0
    return Solution(image, iterations, left, True)


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    """The real part. Not through BLAS, which has more threads in some rows than in others."""
    return float(np.einsum("i,i", a.ravel().view(a.real.dtype), b.ravel().view(b.real.dtype)))


def _norm(a: np.ndarray) -> float:
    return float(_dot(a, a) ** 0.5)
