"""Preconditioned conjugate gradients for (F^H F + λ W^H W) ρ = F^H d, on the host in float64."""

import numpy as np
from scipy import fft

from .grids import as_complex, as_pairs
from .inputs import Params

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
        # Where k-space is sparser than on average, the eigenvalues are either about the mean or 0,
        # which no circulant can tell apart. Enlarging both slows the solver.
        mean = eigenvalues.mean()
        self.eigenvalues, self.scale = np.maximum(eigenvalues, mean), 1.0
        if links is None:
            self.eigenvalues += strength
            return
        # W^H W is circulant if it has no edges. A scale for each voxel restores its diagonal.
        waves = np.ix_(*[4 * np.sin(np.pi * fft.fftfreq(self.grid)) ** 2] * q.ndim)
        self.eigenvalues += strength * sum(waves)
        neighbours = sum(linked + np.roll(linked, 1, axis) for axis, linked in enumerate(links))
        self.scale = np.sqrt((mean + strength * 2 * q.ndim) / (mean + strength * neighbours))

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
        return self.scale * fft.ifftn(fft.fftn(self.scale * residual) / self.eigenvalues)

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
    system = System(half, links, params.strength or 0.0)
    image, direction = np.zeros_like(residual), np.zeros_like(residual)
    start = left = _dot(residual, residual) ** 0.5
    iterations, energy = 0, 1.0
    while iterations < params.iterations and left > max(params.tolerance, SPENT) * start:
        downhill = system.precondition(residual)
        previous, energy = energy, _dot(residual, downhill)
        direction = downhill + energy / previous * direction
        response = system.apply(direction)
        curvature = _dot(direction, response)
        if not curvature > 0:  # λ is too small to outweigh Q's rounding; a step would diverge.
            break
        image += energy / curvature * direction
        residual -= energy / curvature * response
        iterations, left = iterations + 1, _dot(residual, residual) ** 0.5
    return {
        "image": as_pairs(image),
        "iterations": np.array(iterations),
        "residual": np.array(left / (start or 1)),
    }


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    """The real part. Not through BLAS, which has more threads in some rows than in others."""
    return float(np.einsum("i,i", a.ravel().view(np.float64), b.ravel().view(np.float64)))
