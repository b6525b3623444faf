"""The matrix F^H F + λ W^H W and its preconditioner, both applied to an image by FFTs.

They work in place, since fresh arrays of this size fall out of the cache and cost page faults. So
each call returns the same array, which its caller may overwrite.
"""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import DTypeLike
from scipy.fft import hfftn

# Unused elements after each row of the doubled grid. If rows were a power of two apart, a column's
# elements would all compete for the same few places in the cache.
_SPARE = 8


def spectrum_of(q: np.ndarray) -> np.ndarray:
    """The eigenvalues of the convolution with Q, which the doubled grid makes circular."""
    return hfftn(np.fft.ifftshift(q, range(q.ndim - 1)), (2 * q.shape[-1],) * q.ndim)


class Matrix:
    """F^H F is a convolution with Q. W^H W pulls linked neighbours together."""

    def __init__(
        self, spectrum: np.ndarray, links: np.ndarray | None, strength: float, dtype: DTypeLike
    ) -> None:
        self.grid, self.strength = len(spectrum) // 2, strength
        self.pulls = None if links is None else (strength * links).astype(dtype)
        self.wide = np.zeros((*spectrum.shape[1:], 2 * self.grid + _SPARE), dtype)
        self.spectrum = np.zeros_like(self.wide)
        self.spectrum[..., :-_SPARE] = spectrum
        self.result = np.empty((self.grid,) * spectrum.ndim, dtype)

    def apply(self, image: np.ndarray) -> np.ndarray:
        # The image goes in a corner of the doubled grid. It is padded with zeros and transformed an
        # axis at a time, so that no transform is spent on padding alone.
        grid, axes = self.grid, range(image.ndim)
        corner, *parts = (
            self.wide[tuple(slice(2 * grid if axis < padded else grid) for axis in axes)]
            for padded in range(image.ndim + 1)
        )
        corner[...] = image
        for axis in axes:
            parts[axis].swapaxes(0, axis)[grid:] = 0
            _transform(np.fft.fft, parts[axis], [axis])
        self.wide *= self.spectrum
        for axis in reversed(axes):
            _transform(np.fft.ifft, parts[axis], [axis])
        self.result[...] = corner
        self._add_penalty(image.ravel(), self.result.ravel())
        return self.result

    def _add_penalty(self, image: np.ndarray, total: np.ndarray) -> None:
        """On flat arrays, where the next voxel along an axis is a fixed distance on.

        The last voxel of a line has no link, so nothing passes from one line to the next.
        """
        spare = self.wide.ravel()[: len(image)]
        if self.pulls is None:
            total += np.multiply(image, self.strength, out=spare)
            return
        for axis, pulls in enumerate(self.pulls):
            apart = self.grid ** (len(self.pulls) - 1 - axis)
            steps = np.subtract(image[apart:], image[:-apart], out=spare[:-apart])
            steps *= pulls.ravel()[:-apart]
            total[apart:] += steps
            total[:-apart] -= steps


class Preconditioner:
    """The inverse of the circulant matrix that is nearest to F^H F + λ W^H W, after T. Chan."""

    def __init__(
        self, q: np.ndarray, links: np.ndarray | None, strength: float, dtype: DTypeLike
    ) -> None:
        # F^H F's eigenvalues are every other one of the convolution with Q under a triangle.
        grid, scale = q.shape[-1], np.ones(1)
        triangle = 1 - np.abs(np.arange(-grid, grid)) / grid
        for window in np.ix_(*[triangle] * (q.ndim - 1), triangle[grid:]):
            q = q * window
        eigenvalues = spectrum_of(q)[(slice(None, None, 2),) * q.ndim]
        # Where k-space is sparser than on average, the eigenvalues are either about the mean or 0,
        # which no circulant can tell apart. Enlarging both slows the solver.
        mean = eigenvalues.mean()
        eigenvalues = np.maximum(eigenvalues, mean)
        if links is None:
            eigenvalues += strength
        else:
            # W^H W is circulant if it has no edges. A scale for each voxel restores its diagonal.
            waves = np.ix_(*[4 * np.sin(np.pi * np.fft.fftfreq(grid)) ** 2] * q.ndim)
            eigenvalues += strength * sum(waves)
            neighbours = sum(linked + np.roll(linked, 1, axis) for axis, linked in enumerate(links))
            scale = np.sqrt((mean + strength * 2 * q.ndim) / (mean + strength * neighbours))
        self.inverse, self.scale = (1 / eigenvalues).astype(dtype), scale.astype(dtype)
        self.result = np.empty_like(self.inverse)

    def apply(self, residual: np.ndarray) -> np.ndarray:
        result = np.multiply(residual, self.scale, out=self.result)
        _transform(np.fft.fft, result, range(result.ndim))
        result *= self.inverse
        _transform(np.fft.ifft, result, range(result.ndim))
        result *= self.scale
        return result


def _transform(fft: Callable[..., object], values: np.ndarray, axes: Iterable[int]) -> None:
    """In place. With the default `norm`, NumPy would transform float32 by way of float64."""
    for axis in axes:
        fft(values, axis=axis, norm="ortho", out=values)
