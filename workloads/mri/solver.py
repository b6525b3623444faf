"""Preconditioned conjugate gradients for (F^H F + λ W^H W) ρ = F^H d, on the host in float64."""

import numpy as np
from scipy import fft

from .grids import as_complex, as_pairs
from .inputs import Params

# Of the preconditioner's greatest eigenvalue. Q's rounding could make a smaller one negative.
LEAST_EIGENVALUE = 1e-6
SPENT = 1e-15  # A residual at which float64 has nothing more to give.


class System:
    """F^H F is a convolution with Q, which the doubled grid makes circular."""

    def __init__(self, q: np.ndarray, links: np.ndarray | None, strength: float) -> None:
        self.grid, self.links, self.strength = q.shape[-1], links, strength
        q = fft.ifftshift(q, range(q.ndim - 1))
        doubled = (2 * self.grid,) * q.ndim
        self.spectrum = fft.hfftn(q, doubled)
        # T. Chan's preconditioner is the circulant matrix nearest to F^H F. Its eigenvalues are
        # every other one of the convolution with Q under a triangular window.
        for window in np.ix_(*[1 - 2 * np.abs(fft.fftfreq(2 * self.grid))] * q.ndim):
            q = q * window[..., : self.grid]
        eigenvalues = fft.hfftn(q, doubled)[(slice(None, None, 2),) * q.ndim]
        # The same for W^H W, but with no edges.
        waves = np.ix_(*[4 * np.sin(np.pi * fft.fftfreq(self.grid)) ** 2] * q.ndim)
        eigenvalues = eigenvalues + strength * (1 if links is None else sum(waves))
        self.eigenvalues = np.maximum(eigenvalues, LEAST_EIGENVALUE * eigenvalues.max())

    def apply(self, image: np.ndarray) -> np.ndarray:
        # An axis at a time, so that no transform is spent on padding alone.
        wide = image
        for axis in range(image.ndim):
            wide = fft.fft(wide, 2 * self.grid, axis)
        wide *= self.spectrum
        for axis in reversed(range(image.ndim)):
            wide = np.split(fft.ifft(wide, axis=axis, overwrite_x=True), 2, axis)[0]
        return wide + self.strength * self._penalty(image)

    def precondition(self, residual: np.ndarray) -> np.ndarray:
        return fft.ifftn(fft.fftn(residual) / self.eigenvalues, overwrite_x=True)

    def _penalty(self, image: np.ndarray) -> np.ndarray:
        if self.links is None:
            return image
        total = np.zeros_like(image)
        for axis, linked in enumerate(self.links):
            steps = (np.roll(image, -1, axis) - image) * linked
            total += np.roll(steps, 1, axis) - steps
        return total


def reconstruct(
    q: np.ndarray, fhd: np.ndarray, links: np.ndarray | None, params: Params
) -> dict[str, np.ndarray]:
    """From the two sums, as rows of a real and an imaginary part."""
    dimensions = 2 if len(fhd) == params.grid**2 else 3
    residual = as_complex(fhd).reshape((params.grid,) * dimensions).copy()
    half = as_complex(q).reshape(*(2 * params.grid,) * (dimensions - 1), params.grid)
    system = System(half, links, params.strength or 0)
    image, direction = np.zeros_like(residual), np.zeros_like(residual)
    start = left = np.linalg.norm(residual)
    iterations, energy = 0, 1.0
    while iterations < params.iterations and left > max(params.tolerance, SPENT) * start:
        downhill = system.precondition(residual)
        previous, energy = energy, np.vdot(residual, downhill).real
        direction = downhill + energy / previous * direction
        response = system.apply(direction)
        curvature = np.vdot(direction, response).real
        if not curvature > 0:  # λ is too small to outweigh Q's rounding; a step would diverge.
            break
        image += energy / curvature * direction
        residual -= energy / curvature * response
        iterations, left = iterations + 1, np.linalg.norm(residual)
    return {
        "image": as_pairs(image),
        "iterations": np.array(iterations),
        "residual": np.array(left / (start or 1)),
    }
