"""Sparse matrix times vector, y = A·x: rows of any length, and reads of x that go anywhere."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import linalg, sparse

from crosskernel.kit import (
    ARRAY_SUFFIXES,
    Arrays,
    Buffer,
    Case,
    Check,
    InputError,
    Problem,
    TableParams,
    Work,
    close,
    empty,
    format_shape,
    require_indexable,
    tolerance_for,
    write_array,
)

from .files import read_operands
from .patterns import power_law, twenty_seven_points

TITLE = "sparse matrix-vector product"
PATTERN = "sparse linear algebra"
RESEMBLES = {"sparse": "powerlaw"}
EQUALITY = "Every element is the true one, to within the rounding of its own row's terms."
DTYPES = ("float64", "float32")
LADDERS = {"cuda": ("simple", "vector", "tuned")}


class Params(TableParams, frozen=True, kw_only=True):
    """Only how to read the files."""


def product(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, x: np.ndarray, params: Params
) -> Problem[Params]:
    """In compressed sparse rows: row r has the entries from starts[r] up to starts[r + 1]."""
    rows = len(starts) - 1
    require_indexable((rows + len(values),))  # Tuned kernels number rows and entries together.
    starts, columns = (indices.astype(np.int32, copy=False) for indices in (starts, columns))
    return Problem(
        inputs={"values": values, "columns": columns, "starts": starts, "x": x},
        outputs={"y": Buffer(rows, values.dtype)},
        params=params,
        shape=f"{format_shape((rows, len(x)))} with {np.count_nonzero(values):,} non-zeros",
    )


def _normal(rng: np.random.Generator, count: int, dtype: str) -> np.ndarray:
    values = empty(count, dtype)
    return rng.standard_normal(dtype=values.dtype, out=values)


def stencil(params: Params, rng: np.random.Generator, side: int, dtype: str) -> Problem[Params]:
    starts, columns = twenty_seven_points(side)
    values, x = _normal(rng, len(columns), dtype), _normal(rng, side**3, dtype)
    return product(starts, columns, values, x, params)


def powerlaw(
    params: Params, rng: np.random.Generator, rows: int, per_row: int, dtype: str
) -> Problem[Params]:
    starts, columns = power_law(rng, rows, rows * per_row)
    values, x = _normal(rng, len(columns), dtype), _normal(rng, rows, dtype)
    return product(starts, columns, values, x, params)


CASES = (
    Case(
        "stencil",
        "Each point of a cubic grid and its 26 neighbours: even rows, and x read nearly in order",
        stencil,
        {"full": {"side": 128}, "small": {"side": 48}, "tiny": {"side": 7}},
    ),
    Case(
        "powerlaw",
        "A graph with hubs: a few huge rows, many short or empty ones, and x read at random",
        powerlaw,
        {
            "full": {"rows": 2**21, "per_row": 16},
            "small": {"rows": 2**17, "per_row": 16},
            "tiny": {"rows": 331, "per_row": 5},
        },
    ),
)


def oracle(problem: Problem[Params]) -> Arrays:
    """Every element in float64, and the scale at which it may be off: Σ|a·x| over its row.

    A row of n terms is also allowed n roundings in float64, the oracle's and its own, and n
    products that underflow.
    """
    starts, columns = problem.inputs["starts"], problem.inputs["columns"]
    values, x = (problem.inputs[name].astype(np.float64, copy=False) for name in ("values", "x"))
    shape, terms, tolerance = (
        (len(starts) - 1, len(x)),
        np.diff(starts),
        tolerance_for(problem.dtype),
    )
    scale = sparse.csr_array((np.abs(values), columns, starts), shape) @ np.abs(x)
    scale *= 1 + terms * np.finfo(np.float64).eps / tolerance
    scale += (terms + 1) * float(np.finfo(problem.dtype).tiny) / tolerance
    return {"y": sparse.csr_array((values, columns, starts), shape) @ x, "scale": scale}


def check(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    return close("y", outputs["y"], expected["y"], tolerance_for(problem.dtype), expected["scale"])


def work(problem: Problem[Params]) -> Work:
    return Work(problem.upload_bytes + problem.download_bytes, 2 * len(problem.inputs["values"]))


def perturb(problem: Problem[Params], rng: np.random.Generator) -> Problem[Params]:
    """The rows' lengths in reverse order too, so that a partition kept from before is wrong."""
    given = problem.inputs
    values, x = (_normal(rng, len(given[name]), problem.dtype) for name in ("values", "x"))
    starts, columns = len(values) - given["starts"][::-1], len(x) - 1 - given["columns"][::-1]
    return product(starts, columns, values, x, problem.params)


def read(paths: Sequence[Path], params: Params, dtype: str | None) -> Problem[Params]:
    matrix, x, notes = read_operands(paths, params, dtype or DTYPES[0])
    problem = product(matrix.indptr, matrix.indices, matrix.data, x, params)
    return dataclasses.replace(problem, notes=notes)


def answer(problem: Problem[Params], outputs: Arrays) -> dict[str, Any]:
    y, nonzeros = outputs["y"].astype(np.float64), np.count_nonzero(problem.inputs["values"])
    return {"rows": len(y), "nonzeros": int(nonzeros), "norm": float(linalg.norm(y))}


def write(problem: Problem[Params], outputs: Arrays, path: Path) -> None:
    if path.suffix.lower() not in ARRAY_SUFFIXES:
        raise InputError(f"{path}: the product is written as .npy or .csv; use one of those")
    write_array(path, outputs["y"])
