"""Where the two sums are evaluated, in fields of view. Axes run z, y, x, with x the fastest."""

import math
from collections.abc import Sequence

import numpy as np

from crosskernel.kit import empty


def image_axes(grid: int, dimensions: int) -> list[np.ndarray]:
    return [(np.arange(grid) - grid / 2) / grid] * dimensions


def q_axes(grid: int, dimensions: int) -> list[np.ndarray]:
    """Offsets between voxels: the doubled grid, but only x ≥ 0, since Q(−x) = conj Q(x)."""
    doubled = np.arange(-grid, grid) / grid
    return [*[doubled] * (dimensions - 1), doubled[grid:]]


def voxels_of(axes: Sequence[np.ndarray]) -> np.ndarray:
    """A row of x, y and z for each voxel."""
    shape = [len(axis) for axis in axes]
    voxels = empty((math.prod(shape), 3))
    voxels[:, 2] = 0
    for column, values in enumerate(reversed(np.ix_(*axes))):
        voxels.reshape(*shape, 3)[..., column] = values
    return voxels


def as_complex(pairs: np.ndarray) -> np.ndarray:
    """From rows of a real and an imaginary part."""
    return np.ascontiguousarray(pairs, np.float64).view(np.complex128)[..., 0]


def as_pairs(values: np.ndarray) -> np.ndarray:
    return np.stack([values.real, values.imag], axis=-1)
