"""How far each element of a result moves when the inputs move by a rounding error.

A sum whose terms cancel is small, but its rounding error is as large as its terms make it. Its
sensitivity has the size of those terms, and so is the scale at which to judge it.
"""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

import numpy as np

from ...system.memory import require_host_memory
from ..dtypes import HALVES, is_float
from ..problem import Arrays
from .blocks import BLOCK, copy_as, over_blocks

K = TypeVar("K")

RUNS = 6
FEWEST_TERMS = 4
_STEP = 1e-7
# An element that responds this many times more than the largest result is either a deep
# cancellation or a jump, as at a threshold or a cast to float16. A larger step tells them apart:
# the response of a cancellation grows with the step, and that of a jump does not.
_STEEP, _LARGE_STEP, _JUMP = 8, 1e-3, 100


def sensitivity(
    function: Callable[[Arrays], Mapping[K, np.ndarray]], inputs: Arrays, runs: int = RUNS
) -> dict[K, np.ndarray]:
    """For each result of `function`, every element's largest response over the relative step.

    `function` gets the floating-point inputs as float64, and the others as they are. A run in which
    it raises tells nothing, so the answer is empty if it takes no float64. Jumps and values that
    are not finite have a sensitivity of 0.
    """
    if not any(is_float(array.dtype) for array in inputs.values()):
        return {}

    run = partial(_run, function, inputs)

    def responses(step: float) -> dict[K, np.ndarray]:
        found = {key: np.zeros(array.shape) for key, array in unmoved.items()}
        for seed in range(runs if found else 0):
            for key, array in run(step, seed).items():
                if key in found and array.shape == found[key].shape:
                    _keep_largest(found[key], array, unmoved[key], step)
        return found

    with np.errstate(all="ignore"):
        unmoved = run(0, 0)
        found = responses(_STEP)
        if any(found[key].max(initial=0) > _STEEP * largest(unmoved[key]) for key in found):
            for key, coarse in responses(_LARGE_STEP).items():
                found[key][found[key] > _JUMP * coarse] = 0
    return found


def terms(
    function: Callable[[Arrays], Mapping[K, np.ndarray]],
    inputs: Arrays,
    sensitivities: Mapping[K, np.ndarray],
) -> dict[K, int]:
    """For each result, how many inputs a typical element depends on, within a factor of 3.

    If moving one input in every n still moves most elements, each has about n terms or more.
    """
    found, one_in = dict.fromkeys(sensitivities, FEWEST_TERMS), FEWEST_TERMS
    moving = {key: response > 0 for key, response in sensitivities.items() if response.any()}
    with np.errstate(all="ignore"):
        unmoved = _run(function, inputs, 0, 0)
        while moving and (one_in := 4 * one_in) <= sum(array.size for array in inputs.values()):
            moved = _run(function, inputs, _LARGE_STEP, one_in, one_in)
            moving = {
                key: where
                for key, where in moving.items()
                if key in moved
                and moved[key].shape == where.shape
                and np.mean(moved[key] != unmoved[key], where=where) >= 0.5
            }
            found |= dict.fromkeys(moving, 2 * one_in)
    return found


def largest(array: np.ndarray) -> float:
    """The largest finite magnitude."""
    flat = array.ravel("K")

    def of_block(block: slice) -> float:
        values = flat[block]
        if values.dtype in HALVES:  # Magnitudes sort as their bits do, which is quicker.
            top = (values.view(np.uint16) & 0x7FFF).max(keepdims=True).view(values.dtype)
            values = (top if np.isfinite(top[0]) else values).astype(np.float32)
        if not math.isfinite(values.max()) or not math.isfinite(values.min()):
            values = values[np.isfinite(values)]
        return max(float(values.max(initial=0)), -float(values.min(initial=0)))

    return max(over_blocks(flat.size, of_block), default=0.0)


def sample(array: np.ndarray) -> np.ndarray:
    """A flat float64 copy of a small array, or of the same random places of any large one."""
    if array.size <= BLOCK:
        return array.astype(np.float64).reshape(-1)
    flat = array.reshape(-1) if array.flags.c_contiguous else array.flat
    return flat[np.random.default_rng(0).integers(array.size, size=BLOCK)].astype(np.float64)


def root_mean_square(inputs: Arrays) -> float:
    """Of all the inputs' finite values together, estimated from samples."""
    squares = count = 0.0
    for array in inputs.values():
        values = sample(array.real)
        if (values := values[np.isfinite(values)]).size:
            squares += float(np.square(values).mean()) * array.size
            count += array.size
    return math.sqrt(squares / count) if count else 0.0


def _run(
    function: Callable[[Arrays], Mapping[K, np.ndarray]],
    inputs: Arrays,
    step: float,
    seed: int,
    one_in: int = 1,
) -> Mapping[K, np.ndarray]:
    bits = np.random.PCG64([seed, 1])  # Not the stream that made the inputs.
    try:
        return function({name: _moved(a, step, one_in, bits) for name, a in inputs.items()})
    except Exception:
        return {}


def _moved(array: np.ndarray, step: float, one_in: int, bits: np.random.PCG64) -> np.ndarray:
    if not is_float(array.dtype):
        return array
    require_host_memory(8 * array.size, "a float64 copy of an input")
    moved = copy_as(np.asarray(array, order="C"), np.float64)
    flat, reach = moved.reshape(-1), step * math.sqrt(3)  # The moves' deviation is then `step`.
    if not step:
        return moved
    draws = 1 if one_in == 1 else 2  # For each element.

    def move(part: slice) -> None:
        # Each part skips to its own place in the stream, so the moves are alike on any machine.
        stream = np.random.PCG64(0)
        stream.state = bits.state
        rng = np.random.Generator(stream.advance(draws * part.start))
        for first in range(part.start, min(part.stop, flat.size), BLOCK):
            block = flat[first : first + BLOCK]
            factors = rng.uniform(1 - reach, 1 + reach, block.size)
            if one_in > 1:
                factors = np.where(rng.random(block.size) * one_in < 1, factors, 1)
            block *= factors

    over_blocks(flat.size, move)
    bits.advance(draws * flat.size)
    return moved


def _keep_largest(found: np.ndarray, moved: np.ndarray, unmoved: np.ndarray, step: float) -> None:
    found, moved, unmoved = found.reshape(-1), moved.reshape(-1), unmoved.reshape(-1)

    def keep(block: slice) -> None:
        response = np.abs(moved[block].astype(np.float64) - unmoved[block]) / step
        np.maximum(found[block], response, out=found[block], where=np.isfinite(response))

    over_blocks(found.size, keep)
