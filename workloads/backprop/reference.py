"""Backprop's oracle, and its check of the change in the weights."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from crosskernel.kit import (
    Arrays,
    Check,
    InputError,
    Problem,
    close,
    failed,
    parallel_for,
    usable_cores,
    worst_of,
)

from .inputs import Params

ROUNDING = 2.0**-24
DRIFTS = 8  # Another order of sums may stray this many times as far as the oracle's float32 run.
WIDEST_TOLERANCE = 0.01  # Beyond it, passing would say too little.
LEAST_SLOPE = 1e-5  # Of the output against the hidden sums. It is about 1e-2 at the start.
_BLOCK = 1 << 16  # Weights updated at a time, so that temporaries stay in cache.
_REMEDY = "scale the inputs to about ±1, or lower --set rate, epochs or hidden"


@dataclass(frozen=True)
class _Trained:
    moved: dict[str, np.ndarray]  # Trained weights less starting ones.
    last_output: float
    first_vanished: int | None  # The first step whose gradient vanished, from 1.


def oracle(problem: Problem[Params]) -> Arrays:
    """The changes in float64, and how near to them float32 can be expected to come.

    Training feeds its errors back, by a factor that depends on the data, so a second run in
    float32 measures it. A problem on which rounding would hide a bug is refused.
    """
    exact = _train(problem, np.float64)
    if exact.first_vanished and problem.context.get("generated"):
        raise InputError(
            f"the units saturate and the gradient vanishes at step {exact.first_vanished:,}, so a "
            "kernel that skipped it would pass; lower --set rate, epochs or hidden"
        )
    rounded = _train(problem, np.float32)
    count, n = problem.inputs["rows"].shape
    # Errors add up as a random walk: over the terms of a sum, and over a weight's updates.
    summing = ROUNDING * (128 + math.sqrt(n + problem.params.hidden) / 2)
    storing = 2 * ROUNDING * math.sqrt(count * problem.params.epochs)
    tolerance = summing + DRIFTS * abs(rounded.last_output - exact.last_output)
    expected = {"last_output": np.array([exact.last_output]), "last_output_tolerance": tolerance}
    for name, start in (("w1", "start1"), ("w2", "start2")):
        moved = exact.moved[name]
        changes, drifts = _largest_by_row(moved), _largest_by_row(rounded.moved[name] - moved)
        change, stored = changes.max(), storing * _largest(problem.inputs[start])
        allowed = summing * change + stored + DRIFTS * drifts.max()
        if not allowed < WIDEST_TOLERANCE * change:
            raise InputError(
                f"training changes {name} by at most {change:.2g}, and float32 rounding may by "
                f"{allowed:.2g}, so no result could be checked: the units are saturated or the "
                f"training is unstable; {_REMEDY}"
            )
        # A row moves in proportion to its input, and so do its errors, but for those of storing it.
        shares = _shares(problem.inputs["rows"], changes) if name == "w1" else np.ones_like(changes)
        own = np.minimum(allowed, shares * allowed + 2 * stored + DRIFTS * drifts)
        expected |= {
            f"{name}_change": moved,
            f"{name}_tolerance": allowed / change,
            f"{name}_scale": (change * own / allowed).astype(np.float32)[:, None],
        }
    return {name: np.asarray(value) for name, value in expected.items()}


def check(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    checks = []
    for name, start in (("w1", problem.inputs["start1"]), ("w2", problem.inputs["start2"])):
        if outputs[name].shape != start.shape:
            return failed("shape", f"{name} has shape {outputs[name].shape}, not {start.shape}")
        moved, tolerance = outputs[name] - start, float(expected[f"{name}_tolerance"])
        right, scale = expected[f"{name}_change"], expected[f"{name}_scale"]
        checks.append(close(f"the change in {name}", moved, right, tolerance, scale))
    tolerance = float(expected["last_output_tolerance"])
    output = close("last_output", outputs["last_output"], expected["last_output"], tolerance, 1)
    return worst_of([*checks, output])


def _train(problem: Problem[Params], dtype: type[np.floating]) -> _Trained:
    given, p = problem.inputs, problem.params
    w1, w2 = given["start1"].astype(dtype), given["start2"][:, 0].astype(dtype)
    change1, change2 = np.zeros(w1.shape, dtype), np.zeros_like(w2)
    x, hidden, deltas = np.ones(len(w1), dtype), np.ones_like(w2), np.zeros(p.hidden, dtype)
    height = max(1, _BLOCK // p.hidden)
    parts = [slice(first, first + height) for first in range(0, len(w1), height)]

    # einsum, since BLAS would start threads of its own inside each of ours.
    def forward(_: int, first: int, last: int) -> np.ndarray:
        return np.add.reduce([np.einsum("i,ij->j", x[i], w1[i]) for i in parts[first:last]])

    def update(_: int, first: int, last: int) -> None:
        for i in parts[first:last]:
            change1[i] *= p.momentum
            change1[i] += np.einsum("i,j->ij", x[i], p.rate * deltas)
            w1[i] += change1[i]

    first_vanished, threads = None, usable_cores()
    for step in range(len(given["rows"]) * p.epochs):
        row = step % len(given["rows"])
        x[1:] = given["rows"][row]
        hidden[1:] = expit(sum(parallel_for(len(parts), forward, threads)))
        output = expit(hidden @ w2)
        error = given["targets"][row] - output
        slopes = output * (1 - output) * w2[1:] * hidden[1:] * (1 - hidden[1:])
        deltas[:] = error * slopes
        if not first_vanished and _largest(deltas) <= LEAST_SLOPE * abs(error):
            first_vanished = step + 1
        change2 = p.rate * error * output * (1 - output) * hidden + p.momentum * change2
        w2 += change2
        parallel_for(len(parts), update, threads)
    w1 -= given["start1"]
    return _Trained({"w1": w1, "w2": w2[:, None] - given["start2"]}, float(output), first_vanished)


def _shares(rows: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """How far each row of w1 could move, given the size of its input, over the largest change."""
    sizes = np.insert(np.abs(rows).max(axis=0).astype(np.float64), 0, 1)
    per_unit = (changes[sizes > 0] / sizes[sizes > 0]).max()
    return np.asarray(sizes * per_unit / changes.max())


def _largest_by_row(values: np.ndarray) -> np.ndarray:
    def share(_: int, start: int, stop: int) -> np.ndarray:
        return np.asarray(np.abs(values[start:stop]).max(axis=1))

    return np.concatenate(parallel_for(len(values), share, usable_cores()))


def _largest(values: np.ndarray) -> float:
    return max(float(values.max()), -float(values.min()))
