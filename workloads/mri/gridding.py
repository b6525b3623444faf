"""The conventional reconstruction in two dimensions: weigh, spread onto a grid, and transform."""

import numpy as np
from scipy import fft, sparse, spatial, special

OVERSAMPLING, WIDTH = 2, 6  # The Kaiser-Bessel window covers WIDTH² cells of the finer grid.
_SHAPE = np.pi * np.sqrt((WIDTH * (1 - 0.5 / OVERSAMPLING)) ** 2 - 0.8)


def areas(k: np.ndarray) -> np.ndarray:
    """The density compensation: each sample's Voronoi cell, closed by a ring outside them all."""
    ring = (np.hypot(*k.T).max() + 1) * np.exp(2j * np.pi * np.arange(1024) / 1024)
    cells = spatial.Voronoi(np.vstack([k, np.stack([ring.real, ring.imag], axis=1)]))
    ends, corners = cells.ridge_points, cells.vertices[cells.ridge_vertices]
    # A cell is a fan of triangles. Each has a ridge for its base, halfway to the next sample.
    bases = np.linalg.norm(corners[:, 0] - corners[:, 1], axis=1)
    heights = np.linalg.norm(cells.points[ends[:, 0]] - cells.points[ends[:, 1]], axis=1) / 2
    return np.bincount(ends.ravel(), np.repeat(bases * heights / 2, 2), len(k))[: len(k)]


def gridded(k: np.ndarray, weights: np.ndarray, grid: int) -> np.ndarray:
    """From rows of kx and ky, and samples that are already multiplied by their areas."""
    k, cells = k.astype(np.float64), OVERSAMPLING * grid
    # An odd grid's voxels lie half a voxel before those of the transform.
    weights = weights * np.exp(-1j * np.pi * k.sum(axis=1) * (grid % 2) / grid)
    across, down = (_spread(OVERSAMPLING * column, cells) for column in k.T)
    wide = fft.ifft2((down.T @ (weights[:, None] * across)).toarray(), norm="forward")
    voxels = np.arange(grid) - grid // 2
    root = np.sqrt(_SHAPE**2 - (np.pi * WIDTH * voxels / cells) ** 2)
    shading = WIDTH * np.sinh(root) / root  # The window's transform.
    return wide[np.ix_(voxels, voxels)] / np.outer(shading, shading) / grid**2


def _spread(positions: np.ndarray, cells: int) -> sparse.csr_array:
    """The window about each position, as a row over the cells, which wrap round."""
    near = np.floor(positions - WIDTH / 2).astype(int)[:, None] + 1 + np.arange(WIDTH)
    window = special.i0(_SHAPE * np.sqrt(1 - (2 * (near - positions[:, None]) / WIDTH) ** 2))
    starts = np.arange(0, near.size + 1, WIDTH)
    return sparse.csr_array((window.ravel(), near.ravel() % cells, starts), (len(near), cells))
