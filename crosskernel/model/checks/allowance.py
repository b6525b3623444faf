"""The scale at which each element is judged, once its sensitivity is known.

An element's scale is its magnitude plus its sensitivity. But inputs with a large offset make the
sensitivity far larger than any result, and a tolerance of that would pass anything. So beyond the
largest result, sensitivity counts only for what rounding really does: a few epsilons of it.
"""

import math
from typing import NamedTuple

import numpy as np

from .floors import measured_floor
from .sensitivity import largest


class Sensitivity(NamedTuple):
    of_elements: np.ndarray
    terms: float  # How many inputs a typical element depends on.
    input_size: float  # The inputs' root mean square.
    epsilon: float  # Of the arithmetic that the kernel should use.
    storage_epsilon: float  # Of the narrowest type, to which it may round an intermediate value.


class Allowance:
    """Its methods take blocks of the expected magnitudes and of their sensitivities."""

    def __init__(self, expected: np.ndarray, known: Sensitivity, tolerance: float) -> None:
        self.known, self._tolerance, self._top = known, tolerance, largest(expected)
        self._floor = measured_floor(
            expected, known.of_elements, known.input_size, known.epsilon, tolerance
        )
        # Rounding errors add up as a random walk does, and average out over the elements.
        rounding = max(known.epsilon * (1 + math.sqrt(known.terms)), known.storage_epsilon)
        leaning = 2 * known.epsilon + 2 * rounding / math.sqrt(expected.size)
        self._rounding, self._leaning = min(1, rounding / tolerance), min(1, leaning / tolerance)

    def scales(self, sizes: np.ndarray, sensitivity: np.ndarray) -> np.ndarray:
        own = sizes + sensitivity + self._floor.at(sizes, sensitivity) / self._tolerance
        return np.minimum(own, self._top + self._rounding * sensitivity)

    def bias_scales(self, sizes: np.ndarray, sensitivity: np.ndarray) -> np.ndarray:
        # A plain product's sensitivity is two or three times its size, and must excuse no bias.
        excused = np.minimum(sensitivity / 4, self._top + self._leaning * sensitivity)
        return np.maximum(sizes, excused)
