"""Online backpropagation with momentum, in a network of one hidden layer and one output."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from crosskernel.kit import Arrays, InputError, Problem, Work, blocks, write_arrays

from .cases import CASES
from .inputs import Params, read_examples, training
from .reference import check, oracle

__all__ = ["CASES", "Params", "check", "oracle"]

TITLE = "Backpropagation"
PATTERN = "rank-one update and matrix-vector product"
EQUALITY = (
    "Every weight's change over the whole training, and the last output, match a float64 run "
    "within float32 rounding: that of a sum over the inputs, that of the stored weights, and "
    "eight times what a float32 run strays. The allowance is never over 1% of the largest change."
)
SATURATING, GREATEST = 10, 1e12  # Of an input's magnitude. Sums grow with its square.
_LEAST_STEPS = 8  # Of a shrunken problem, so that the first and last stay a small part of it.
_LEAST_WEIGHTS = 1 << 22  # Of a part. On fewer, tuned NumPy leaves some of 16 threads idle.


def read(paths: Sequence[Path], params: Params) -> Problem[Params]:
    if len(paths) != 1:
        raise InputError(f"backprop trains on one table, but {len(paths)} files were given")
    rows, targets, notes = read_examples(paths[0], params)
    remarks = tuple(_remarks(paths[0].name, rows, targets))
    return dataclasses.replace(training(rows, targets, params), notes=notes + remarks)


def work(problem: Problem[Params]) -> Work:
    """A step reads and writes each weight and its previous change, and reads its row twice.

    The first reads no previous changes and the last writes none, but the first forward pass
    reads the weights once more. With 16 units and 8 steps, that makes exactly 16·n·h a step.
    """
    count, n = problem.inputs["rows"].shape
    weights, steps = n * problem.params.hidden, count * problem.params.epochs
    return Work(16 * weights - 4 * weights // steps + 8 * n, 6 * weights, steps, "step")


def shrink(problem: Problem[Params], fraction: float) -> Problem[Params]:
    """The first steps; and if those are too few to spare, only the first inputs too."""
    given, params = problem.inputs, problem.params
    count, n = given["rows"].shape
    steps = count * params.epochs
    wanted = min(steps, max(_LEAST_STEPS, round(steps * fraction)))
    count = min(count, wanted)
    epochs = round(wanted / count)
    if wanted > round(steps * fraction):
        least = blocks(_LEAST_WEIGHTS, params.hidden)
        n = min(n, max(least, round(n * fraction * steps / (count * epochs))))
    part = training(
        given["rows"][:count, :n],
        given["targets"][:count],
        structs.replace(params, epochs=epochs),
        (given["start1"][: n + 1], given["start2"]),
    )
    return dataclasses.replace(part, context=problem.context)


def perturb(problem: Problem[Params], rng: np.random.Generator) -> Problem[Params]:
    """The same training in another guise, so that it is as stable as the first.

    The hidden units are shuffled. Each input changes sign along with its weights. The targets are
    mirrored about 1/2 and w2 changes sign, which mirrors the output.
    """
    given, units = problem.inputs, rng.permutation(problem.params.hidden)
    start1 = given["start1"][:, units]
    start1[1:] *= -1
    inputs = {
        "rows": -given["rows"],
        "targets": 1 - given["targets"],
        "start1": start1,
        "start2": -given["start2"][np.r_[0, units + 1]],
    }
    return dataclasses.replace(problem, inputs=inputs)


def answer(problem: Problem[Params], outputs: Arrays) -> dict[str, Any]:
    moved = outputs["w1"] - problem.inputs["start1"]
    last_output = float(outputs["last_output"][0])
    weight_change = math.sqrt(np.einsum("ij,ij->", moved, moved, dtype=np.float64))
    if not math.isfinite(last_output + weight_change):
        raise InputError(
            "the weights overflowed float32; scale the inputs to about ±1 and the targets to "
            "between 0 and 1, or lower --set rate"
        )
    return {"last_output": last_output, "weight_change": weight_change}


def write(problem: Problem[Params], outputs: Arrays, path: Path) -> None:
    if path.suffix.lower() != ".npz":
        raise InputError(f"{path}: the trained weights are two arrays, w1 and w2; write .npz")
    write_arrays(path, {name: outputs[name] for name in ("w1", "w2")})


def _remarks(file_name: str, rows: np.ndarray, targets: np.ndarray) -> Iterator[str]:
    reach = max(float(rows.max()), -float(rows.min()))
    if reach > GREATEST:
        raise InputError(
            f"{file_name}: the inputs reach {reach:.3g}, and above {GREATEST:g} training may "
            "overflow float32; scale them to about ±1"
        )
    if reach > SATURATING:
        yield (
            f"{file_name}: the inputs reach {reach:.3g}, which may saturate the hidden units; "
            "they learn best from values of about ±1"
        )
    if targets.min() < 0 or targets.max() > 1:
        yield (
            f"{file_name}: the targets run from {targets.min():.3g} to {targets.max():.3g}, but "
            "the output stays between 0 and 1"
        )
