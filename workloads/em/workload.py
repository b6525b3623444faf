"""A Gaussian mixture by expectation-maximisation: share the points out, then refit each part."""

import dataclasses
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs
from PIL import Image

from crosskernel.kit import (
    Arrays,
    Centred,
    Exhibit,
    InputError,
    Problem,
    Rows,
    Work,
    fewer_steps,
    is_image,
    read_stacked,
    write_arrays,
    write_image,
    write_joined,
)

from .cases import CASES
from .checking import check
from .drawing import draw
from .inputs import DEFAULT_REG, Params, fitting, suited_reg
from .mixture import LEAST_COUNT, LEAST_PIVOT, LEAST_REG, split
from .reference import oracle
from .rounding import likeliest, require_faithful

__all__ = ["CASES", "LEAST_COUNT", "LEAST_PIVOT", "LEAST_REG", "Params", "check", "oracle"]

TITLE = "EM for a Gaussian mixture"
PATTERN = "generalised reduction"
EQUALITY = (
    "The last step, repeated in float64 from the mixture that it started from, gives the same "
    "weights, means, covariances and log-likelihoods within float32 rounding, which TF32 does not "
    "meet. Every step's log-likelihood is within 1e-5 × (columns + its size) of a float64 run."
)
ROWS = Rows("reduction", ("points",))
LEAST_ROWS = 4096  # Of a part: a slab of 256 for each of 16 threads.


def read(paths: Sequence[Path], params: Params) -> Problem[Params]:
    source = Centred.of(read_stacked(paths, params, dtype=None))
    points, notes = source.narrowed(), source.table.notes
    is_default_reg = params.reg is DEFAULT_REG  # One that was set is another object, even if equal.
    if is_default_reg and (reg := suited_reg(points, source.origin)) != params.reg:
        params = structs.replace(params, reg=reg)
        notes += (f"a column's variance is small, so reg is {reg:g} and not {DEFAULT_REG:g}",)
    context = {"source": source, "is_default_reg": is_default_reg}
    return dataclasses.replace(fitting(points, params), notes=notes, context=context)


def work(problem: Problem[Params]) -> Work:
    """A multiply-add for each distinct term of a component's quadratic, in E and again in M."""
    (rows, d), k = problem.inputs["points"].shape, len(problem.inputs["start"])
    terms, steps = d + (d * (d + 1) // 2 if problem.params.full else d), problem.params.iterations
    return Work(
        4 * rows * d,
        4 * rows * k * terms,
        steps,
        "step",
        reduction_bytes=4 * k * (1 + terms),
        uses_per_byte=2 * k * steps,  # By each component, in E and in M.
    )


def shrink(problem: Problem[Params], fraction: float) -> Problem[Params]:
    """Fewer steps; and then evenly spaced rows, enough for every thread and component."""
    # Every call has one more E, which must stay small beside the steps that are kept.
    steps, fraction = fewer_steps(problem.params.iterations, fraction, least=5)
    points, start = problem.inputs["points"], problem.inputs["start"]
    stride = max(1, min(round(1 / fraction), len(points) // max(len(start), LEAST_ROWS)))
    return fitting(points[::stride], structs.replace(problem.params, iterations=steps), start)


def perturb(problem: Problem[Params], rng: np.random.Generator) -> Problem[Params]:
    """Shuffle the rows, reverse the components, and multiply the points and the start by −1/2.

    That is exact in float32, and only makes `reg` larger beside the data.
    """
    points, start = problem.inputs["points"], problem.inputs["start"][::-1].copy()
    _, means, covariances = split(start, points.shape[1], problem.params.full)
    shuffled = points[rng.permutation(len(points))]
    shuffled *= -0.5
    means *= -0.5
    covariances *= 0.25
    return dataclasses.replace(problem, inputs={"points": shuffled, "start": start})


def answer(problem: Problem[Params], outputs: Arrays) -> dict[str, Any]:
    require_faithful(problem, outputs)
    parts = {name: part.tolist() for name, part in _parts(problem, outputs).items()}
    return {"log_likelihood": float(outputs["log_likelihoods"][-1]), **parts}


def write(problem: Problem[Params], outputs: Arrays, path: Path) -> None:
    """The mixture as .npz, the input with its likeliest components as .csv, or a picture."""
    require_faithful(problem, outputs)
    if path.suffix.lower() == ".npz":
        steps = {"log_likelihoods": outputs["log_likelihoods"]}
        write_arrays(path, steps | _parts(problem, outputs))
    elif path.suffix.lower() == ".csv":
        owners, shares = likeliest(problem, outputs)
        write_joined(path, problem.context["source"].table, {"component": owners, "share": shares})
    elif is_image(path) and (drawn := exhibits(problem, outputs)):
        write_image(path, np.asarray(Image.open(io.BytesIO(drawn[0].image)).convert("RGB")))
    else:
        raise InputError(f"{path}: write .npz, .csv or, from two or more columns, a picture")


def exhibits(problem: Problem[Params], outputs: Arrays) -> list[Exhibit]:
    points, mixture = problem.inputs["points"], outputs["mixture"]
    if (d := points.shape[1]) < 2:
        return []
    names = [f"column {name}" if name.isdigit() else name for name in _names(problem)[:2]]
    title = "The fitted mixture, with an ellipse two standard deviations from each mean"
    title += f", in the first two of {d:,} columns" if d > 2 else ""
    return [Exhibit(title, draw(points, mixture, problem.params.full, names, _origin(problem)))]


def _names(problem: Problem[Params]) -> Sequence[str]:
    source, d = problem.context.get("source"), problem.inputs["points"].shape[1]
    return source.table.names if source else [str(number) for number in range(1, d + 1)]


def _origin(problem: Problem[Params]) -> np.ndarray:
    source = problem.context.get("source")
    return source.origin if source else np.zeros(problem.inputs["points"].shape[1])


def _parts(problem: Problem[Params], outputs: Arrays) -> dict[str, np.ndarray]:
    """In the user's coordinates."""
    d, origin = problem.inputs["points"].shape[1], _origin(problem)
    weights, means, covariances = split(outputs["mixture"], d, problem.params.full)
    means = means + origin if origin.any() else means
    return {"weights": weights, "means": means, "covariances": covariances}
