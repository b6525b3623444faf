"""A head of ellipses, after Shepp and Logan, and what a scanner would measure of it."""

import numpy as np

from .exact import waves

FINER = 4  # The scan is simulated on a grid this many times finer than its reconstruction.
NOISE = 0.02  # Of the image's norm, if k-space were sampled fully and evenly.

# Centre, half-axes and tilt in degrees, in a square from −1 to 1; then what the ellipse adds to the
# scan and to the reference image. The reference shows the same anatomy in another contrast.
_ELLIPSES = (
    (0, 0, 0.69, 0.92, 0, 1, 0.4),
    (0, -0.0184, 0.6624, 0.874, 0, -0.6, 0.3),
    (0.22, 0, 0.11, 0.31, -18, -0.3, 0.3),
    (-0.22, 0, 0.16, 0.41, 18, -0.3, 0.3),
    (0, 0.35, 0.21, 0.25, 0, 0.2, -0.2),
    (0, 0.1, 0.046, 0.046, 0, 0.2, -0.25),
    (0, -0.1, 0.046, 0.046, 0, 0.2, -0.25),
    (-0.08, -0.605, 0.046, 0.023, 0, 0.2, -0.25),
    (0, -0.606, 0.023, 0.023, 0, 0.2, -0.25),
    (0.06, -0.605, 0.023, 0.046, 0, 0.2, -0.25),
    (0.36, -0.45, 0.06, 0.06, 0, 0.25, 0),  # A lesion that the reference does not show.
)


def head(grid: int) -> np.ndarray:
    """On the finer grid: the image that is scanned, and the reference."""
    x, y = np.meshgrid(2 * _fine_axis(grid), -2 * _fine_axis(grid), sparse=True)
    images = np.zeros((2, FINER * grid, FINER * grid))
    for across, up, width, height, tilt, *levels in _ELLIPSES:
        turned = (x - across + 1j * (y - up)) * np.exp(-1j * np.radians(tilt))
        images += np.multiply.outer(levels, np.hypot(turned.real / width, turned.imag / height) < 1)
    return images


def coarse(fine: np.ndarray) -> np.ndarray:
    """The mean over each voxel."""
    grid = len(fine) // FINER
    return fine.reshape(grid, FINER, grid, FINER).mean(axis=(1, 3))


def measure(fine: np.ndarray, k: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    axis = -_fine_axis(len(fine) // FINER)
    signal = [
        np.einsum("mx,mx->m", waves(part[:, 1], axis) @ fine, waves(part[:, 0], axis))
        for part in np.split(k, range(1024, len(k), 1024))
    ]
    noise = rng.standard_normal((len(k), 2)) @ [1, 1j] / np.sqrt(2)
    return np.concatenate(signal) / FINER**2 + NOISE * np.linalg.norm(coarse(fine)) * noise


def error_of(image: np.ndarray, truth: np.ndarray) -> float:
    """The norm of the complex difference, over the truth's."""
    return float(np.linalg.norm(image - truth) / np.linalg.norm(truth))


def _fine_axis(grid: int) -> np.ndarray:
    """Centres that lie evenly about each voxel's own."""
    return ((np.arange(FINER * grid) + 0.5) / FINER - 0.5 - grid / 2) / grid
