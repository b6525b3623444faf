"""SRAD in float64, term by term as it is defined, and the check."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from scipy.ndimage import maximum_filter

from crosskernel.kit import Arrays, Check, Problem, close, parallel_for, usable_cores, worst_of

from .inputs import Params, region_of

T = TypeVar("T")
# Of a pixel's scale, for each iteration. A new J is an average of five old ones, so it inherits
# their errors and adds some roundings of 2^-24. Sixteen leave room for approximate reciprocals, and
# for the edges that sharpen and so enlarge an error.
TOLERANCE = 2.0**-20

_BAND_PIXELS = 1 << 17


def oracle(problem: Problem[Params]) -> Arrays:
    expected = {}
    for name, image in problem.inputs.items():
        expected[f"smooth_{name}"] = smooth = _diffuse(image, problem.params)
        expected[f"smooth_{name}_scale"] = _scale(image, smooth)
    return expected


def check(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    allowed = TOLERANCE * problem.params.iterations
    return worst_of(
        close(name, outputs[name], expected[name], allowed, expected[f"{name}_scale"])
        for name in problem.outputs
    )


def _scale(first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """The greatest J in the 3×3 pixels about each one, whose differences its update rounds."""
    scale = np.empty_like(first)

    def band(start: int, stop: int) -> None:
        top = max(start - 1, 0)
        greater = np.maximum(first[top : stop + 1], last[top : stop + 1])
        scale[start:stop] = maximum_filter(greater, 3, mode="nearest")[start - top : stop - top]

    _by_band(first, band)
    return scale


def _diffuse(image: np.ndarray, params: Params) -> np.ndarray:
    source, target = image.astype(np.float64), np.empty(image.shape)
    region = region_of(params, *image.shape).slices
    for _ in range(params.iterations):
        speckle = _speckle(source[region])
        if speckle == 0:
            break
        _iterate(source, target, speckle, params.time_step)
        source, target = target, source
    return source


def _speckle(region: np.ndarray) -> float:
    """q0², in two passes. The first is about a pixel, so that a constant's mean is exact."""
    corner = region[0, 0]
    mean = corner + sum(_by_band(region, lambda a, b: (region[a:b] - corner).sum())) / region.size
    squares = sum(_by_band(region, lambda a, b: ((region[a:b] - mean) ** 2).sum()))
    return float(squares / region.size / mean**2)


def _iterate(source: np.ndarray, target: np.ndarray, speckle: float, time_step: float) -> None:
    def band(start: int, stop: int) -> None:
        # A row's update reaches one row up and two down.
        first = max(start - 1, 0)
        smooth = _step(source[first : stop + 2], speckle, time_step)
        target[start:stop] = smooth[start - first : stop - first]

    _by_band(source, band)


def _step(j: np.ndarray, speckle: float, time_step: float) -> np.ndarray:
    padded = np.pad(j, 1, "edge")
    terms = np.empty((8, *j.shape))  # In one piece: faulting in many small ones doubles the time.
    north, south, west, east, gradient, laplacian, local, c = terms
    d = terms[:4]
    north[:], south[:] = padded[:-2, 1:-1], padded[2:, 1:-1]
    west[:], east[:] = padded[1:-1, :-2], padded[1:-1, 2:]
    d -= j
    gradient[:] = np.einsum("kij,kij->ij", d, d) / j**2
    laplacian[:] = d.sum(axis=0) / j
    with np.errstate(divide="ignore"):  # An infinite q² gives c = 0, and an infinite c is clipped.
        local[:] = (gradient / 2 - laplacian**2 / 16) / (1 + laplacian / 4) ** 2
        c[:] = np.clip(1 / (1 + (local - speckle) / (speckle * (1 + speckle))), 0, 1)
    beyond = np.pad(c, (0, 1), "edge")
    flow = c * (north + west) + beyond[1:, :-1] * south + beyond[:-1, 1:] * east
    return j + time_step / 4 * flow


def _by_band(image: np.ndarray, body: Callable[[int, int], T]) -> list[T]:
    """Call `body(start, stop)` on bands of rows, on all cores."""
    step = max(16, _BAND_PIXELS // image.shape[1])
    starts = range(0, len(image), step)

    def share(_: int, first: int, last: int) -> list[T]:
        return [body(start, min(start + step, len(image))) for start in starts[first:last]]

    return [part for parts in parallel_for(len(starts), share, usable_cores()) for part in parts]
