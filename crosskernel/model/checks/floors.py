"""The error that any element may have, however small it is.

`1 + erf(x)` loses its digits for a very negative x, though the result is not sensitive to x there.
So a right kernel's smallest results may be off by a few roundings of an ordinary result.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..dtypes import is_float, name_of
from .sensitivity import largest, sample

FLOAT32_EPSILON = 2.0**-23
_ROUNDINGS = 64
# `exp(x) - 1` is rounded at the size of 1, however small x is. Results get that allowance unless
# it would be more than this many roundings of an ordinary one.
_MOST_ROUNDINGS = 512
_CANCELLED = 100  # A result this many times below its sensitivity is what remains of larger terms.
FLOAT64_NOISE = 2.0**-40  # Of the values that an oracle works with: some thousand roundings.
_GAP = 1e4  # Neighbouring magnitudes this far apart are different kinds of value.
_LEAST_FOR_GAP = 32  # Among fewer values, a gap is often chance.


class Floor(NamedTuple):
    anywhere: float = 0.0
    where_cancelled: float = 0.0  # As on the diagonal of |a|² + |b|² - 2ab.
    noise: float = 0.0  # A result under this is the oracle's way to say 0.

    def at(self, sizes: np.ndarray, sensitivity: np.ndarray) -> np.ndarray:
        cancelled = sizes <= np.where(sensitivity, sensitivity / _CANCELLED, self.noise)
        return np.where(cancelled, self.where_cancelled, self.anywhere)


def arithmetic_epsilon(dtypes: Iterable[np.dtype | str]) -> float:
    """Of the arithmetic that arrays of these types call for. Half types are added in float32."""
    floats = {name_of(dtype) for dtype in dtypes if is_float(dtype)}
    return 2.0**-52 if floats == {"float64"} else FLOAT32_EPSILON


def underflow(dtype: np.dtype) -> float:
    """What is lost below a type's range. GPUs may flush subnormals, except in float16."""
    return {"float16": 2.0**-24, "float64": 2.0**-1022}.get(dtype.name, 2.0**-126)


def measured_floor(
    expected: np.ndarray, sensitivity: np.ndarray, input_size: float, epsilon: float, rtol: float
) -> Floor:
    """Some roundings of an ordinary result; or of the inputs' size, if less and nothing cancels."""
    responses = sample(sensitivity)
    values = sample(expected)
    # Terms that cancel for any inputs leave only float64's noise, in the value and its response.
    noise = (np.abs(values) < responses / _GAP) & (responses < largest(values) / _GAP)
    values, responses = (array[(responses > 0) & ~noise] for array in (values, responses))
    size = _ordinary(values)
    if values.size >= _LEAST_FOR_GAP:
        # A result that is small by cancellation is not small here, so a gap counts for any signs.
        size = min(size, _ordinary(np.abs(values) + responses))
    share = min(_ROUNDINGS * epsilon, rtol)
    beside_one = epsilon * min(2, _MOST_ROUNDINGS * size)
    anywhere = max(share * min(size, input_size), min(beside_one, rtol * largest(values)))
    return Floor(anywhere, max(anywhere, share * size), FLOAT64_NOISE * size)


def guessed_floor(expected: np.ndarray, top: float, rtol: float) -> float:
    """Without a sensitivity, the floor must also cover the cancellation that the values hint at.

    `top` is the largest finite magnitude among them.
    """
    values = sample(expected)
    values = values[np.isfinite(values)]
    # Results of both signs are likely to be sums of terms of both signs.
    margin = 1 if _one_signed(values) else 4
    size = top if _mostly_residues(values, top) else _ordinary(values)
    return margin * min(_ROUNDINGS * FLOAT32_EPSILON, rtol) * size


def _ordinary(values: np.ndarray) -> float:
    """The size of an ordinary value, kept safe from a mask's -1e9 and from a few huge sums."""
    fractions, exponents = np.frexp(np.abs(values[np.isfinite(values) & (values != 0)]))
    # A mask's value counts once, even where small numbers were added to it.
    sizes = np.unique(np.ldexp(np.round(fractions * 2**16), exponents - 16))
    if not sizes.size:
        return 0.0
    middle, upper = (len(sizes) - 1) // 2, 3 * len(sizes) // 4
    if len(sizes) >= _LEAST_FOR_GAP and sizes[upper] / _GAP < sizes[middle]:
        middle = upper  # The median itself may lie in a tail, as when most of a GELU's inputs do.
    if _one_signed(values):
        # Nothing suggests cancellation, so values far below all the others are results too.
        below, above = sizes[:middle], sizes[1 : middle + 1]
        gaps = np.flatnonzero((above / _GAP > below) & (above > sizes[middle] / _GAP))
        middle = int(gaps[-1]) // 2 if gaps.size else middle
    return float(sizes[middle])


def _mostly_residues(values: np.ndarray, top: float) -> bool:
    """Whether most values are just what remains when inputs cancel, as in a ramp's differences.

    Those are zeros and fractions of both signs, with only four significant bits, far below `top`.
    """
    sizes = np.abs(values)
    residues = values[(np.frexp(sizes)[0] * 16 % 1 == 0) & (sizes < min(0.5, top / _GAP))]
    return 2 * residues.size > values.size and bool((residues > 0).any() and (residues < 0).any())


def _one_signed(values: np.ndarray) -> bool:
    return bool((values > 0).all() or (values < 0).all())
