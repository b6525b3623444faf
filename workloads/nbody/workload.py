"""All-pairs gravity: each body's acceleration is a sum over every body."""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from crosskernel.kit import (
    Arrays,
    Case,
    Centred,
    InputError,
    Problem,
    Work,
    by_input_row,
    empty,
    read_stacked,
    write_array,
    write_joined,
)

from .inputs import Params, body_columns, gravitating, with_bodies
from .reference import check, oracle
from .rounding import accelerations_of

__all__ = ["Params", "check", "oracle"]

TITLE = "n-body"
PATTERN = "all pairs"
RESEMBLES = {"all pairs": "large"}
EQUALITY = (
    "Every acceleration matches float64, within the rounding of a float32 sum of its terms' "
    "magnitudes. Above 16,384 bodies a sample does, and the forces on all of them must balance."
)

_FLOPS_PER_PAIR = 19  # 3 differences, 6 for the distance, a root, 3 for the weight, 6 to add it.
_LEAST_BODIES = 4096  # Of a part. Each of 16 threads then has several blocks of them.


def cloud(params: Params, rng: np.random.Generator, bodies: int) -> Problem[Params]:
    """Normally distributed positions, and unequal masses that add up to about 1."""
    table = empty((bodies, 4), "float32")
    rng.standard_normal(dtype=np.float32, out=table)
    table[:, 3] = rng.uniform(0.5, 1.5, bodies) / bodies
    return gravitating(table[:, :3], table[:, 3], params)


CASES = (
    Case(
        "large",
        "So many pairs that only arithmetic counts",
        cloud,
        {"full": {"bodies": 262_144}, "small": {"bodies": 4_096}, "tiny": {"bodies": 301}},
    ),
)


def work(problem: Problem[Params]) -> Work:
    n = len(problem.inputs["bodies"])
    return Work(28 * n, _FLOPS_PER_PAIR * n * n, items_per_step=n * n, item_name="pairs")


def shrink(problem: Problem[Params], fraction: float) -> Problem[Params]:
    bodies = problem.inputs["bodies"]
    kept = max(_LEAST_BODIES, round(len(bodies) * math.sqrt(fraction)))
    return with_bodies(problem, bodies[:kept])


def perturb(problem: Problem[Params], rng: np.random.Generator) -> Problem[Params]:
    """The bodies shuffled, mirrored, and at half their mass."""
    factors = np.array([-1, -1, -1, 0.5], np.float32)
    return with_bodies(problem, rng.permutation(problem.inputs["bodies"]) * factors)


def read(paths: Sequence[Path], params: Params) -> Problem[Params]:
    table = read_stacked(paths, params, dtype=None)
    columns, notes = body_columns(table, params, paths[0].name)
    positions = dataclasses.replace(table, values=table.values[:, columns[:3]], source=table.whole)
    source = Centred.of(positions)
    masses = table.values[:, columns[3]].astype(np.float64)
    problem = gravitating(source.moved(), masses, params)
    context = {**problem.context, "source": source, "masses": masses}
    return dataclasses.replace(problem, notes=table.notes + notes + problem.notes, context=context)


def answer(problem: Problem[Params], outputs: Arrays) -> dict[str, Any]:
    accelerations = accelerations_of(problem, outputs)
    return {"bodies": len(accelerations), "norm": math.hypot(*accelerations.flat)}


def write(problem: Problem[Params], outputs: Arrays, path: Path) -> None:
    """The accelerations as .npy, or the input with three more columns as .csv."""
    suffix, table = path.suffix.lower(), problem.context["source"].table
    if suffix not in (".npy", ".csv"):
        raise InputError(f"{path}: write .csv or .npy")
    accelerations = accelerations_of(problem, outputs)
    if suffix == ".npy":
        write_array(path, by_input_row(table, accelerations, np.nan))
    else:
        write_joined(path, table, dict(zip(("ax", "ay", "az"), accelerations.T, strict=True)))
