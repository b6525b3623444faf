"""Spiral paths through k-space, in cycles per field of view."""

import numpy as np


def spiral(samples: int, grid: int, turns: float, arms: int, crowding: float = 1) -> np.ndarray:
    """Rows of kx, ky and 0, arm by arm, from the centre out to grid/2 at a nearly even pace.

    The radius grows as the angle to the power `crowding`. At 1, the turns are evenly spaced; above
    it, they crowd at the centre.
    """
    arm, along = np.divmod((np.arange(samples) + 0.5) * arms / samples, 1)
    progress = along ** (1 / (1 + crowding))
    k = grid / 2 * progress**crowding * np.exp(2j * np.pi * (turns * progress + arm / arms))
    return np.stack([k.real, k.imag, np.zeros(samples)], axis=1).astype(np.float32)


def stack_of_spirals(samples: int, grid: int) -> np.ndarray:
    """One spiral at each whole kz. The last is cut short if the samples do not divide evenly."""
    length = -(-samples // grid)
    k = np.tile(spiral(length, grid, np.sqrt(length / np.pi), 1), (grid, 1))
    k[:, 2] = np.repeat(np.arange(grid) - grid // 2, length)
    return k[:samples]
