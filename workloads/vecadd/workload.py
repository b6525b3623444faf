"""Vector addition, c = a + b: so little work a byte that a GPU's time goes in transfers."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from crosskernel.kit import (
    ARRAY_SUFFIXES,
    Arrays,
    Buffer,
    Case,
    Check,
    InputError,
    Problem,
    Rows,
    TableParams,
    Work,
    dtypes,
    empty,
    exact,
    write_array,
)

from .operands import read_operands
from .subnormals import lift, lower

TITLE = "vector addition"
PATTERN = "elementwise map"
RESEMBLES = {"map": "large"}
EQUALITY = "Every element is exactly the true sum, rounded to the arrays' type."
DTYPES = dtypes.ALL
ROWS = Rows("map", ("a", "b", "c"))

_LEAST_COUNT = 1 << 22  # Of a part. On fewer, tuned NumPy leaves some of 16 threads idle.


class Params(TableParams, frozen=True, kw_only=True):
    """Only how to read the files."""


def addition(a: np.ndarray, b: np.ndarray, params: Params) -> Problem[Params]:
    return Problem(
        inputs={"a": a, "b": b},
        outputs={"c": Buffer.like(a)},
        params=params,
        shape=f"{len(a):,} elements",
    )


def normal(params: Params, rng: np.random.Generator, count: int, dtype: str) -> Problem[Params]:
    a, b = _operand(rng, count, dtype), _operand(rng, count, dtype)
    if dtype == "float16":  # The one type in which normal values are often subnormal.
        a, b, _ = lift(a, b)
    return addition(a, b, params)


def _operand(rng: np.random.Generator, count: int, dtype: str) -> np.ndarray:
    """Standard normal floats, or integers from half the type's range, so that no sum overflows."""
    values = empty((count,), dtype)
    if dtype in dtypes.HALVES:
        values[:] = rng.standard_normal(count, np.float32)
    elif dtypes.is_float(dtype):
        rng.standard_normal(dtype=values.dtype, out=values)
    else:
        limits = np.iinfo(values.dtype)
        values[:] = rng.integers(limits.min // 2, limits.max // 2, count, values.dtype)
    return values


CASES = (
    Case(
        "large",
        "Arrays far larger than any cache",
        normal,
        {"full": {"count": 2**25}, "small": {"count": 2**22}, "tiny": {"count": 5_000}},
    ),
    Case(
        "odd",
        "Three elements more, so that no block or vector divides the length",
        normal,
        {"full": {"count": 2**25 + 3}, "small": {"count": 2**22 + 3}, "tiny": {"count": 5_003}},
    ),
)


def oracle(problem: Problem[Params]) -> Arrays:
    """Rounding twice is harmless here: a float64 has over twice the digits of a narrower float."""
    a, b = problem.inputs["a"], problem.inputs["b"]
    wide = np.float64 if dtypes.is_float(a.dtype) else a.dtype
    return {"c": np.add(a, b, dtype=wide).astype(a.dtype, copy=False)}


def check(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    return exact("c", outputs["c"], expected["c"])


def work(problem: Problem[Params]) -> Work:
    a = problem.inputs["a"]  # An element takes two loads, an addition and a store.
    return Work(3 * a.nbytes, flops_per_step=a.size, integer=not dtypes.is_float(a.dtype))


def shrink(problem: Problem[Params], fraction: float) -> Problem[Params]:
    a, b = problem.inputs["a"], problem.inputs["b"]
    count = max(_LEAST_COUNT, round(len(a) * fraction))
    return addition(a[:count], b[:count], problem.params)


def perturb(problem: Problem[Params], rng: np.random.Generator) -> Problem[Params]:
    return normal(problem.params, rng, len(problem.inputs["a"]), problem.dtype)


def read(paths: Sequence[Path], params: Params, dtype: str | None) -> Problem[Params]:
    first, second = read_operands(paths, params, dtype)
    a, b, lifted = lift(first.values.ravel(), second.values.ravel())
    return dataclasses.replace(
        addition(a, b, params),
        notes=(*first.notes, *second.notes),
        context={"lifted": lifted, "columns": first.values.shape[1]},
    )


def answer(problem: Problem[Params], outputs: Arrays) -> dict[str, Any]:
    c = _sums(problem, outputs)
    return {"count": c.size, "sum": float(c.sum(dtype=np.float64))}


def write(problem: Problem[Params], outputs: Arrays, path: Path) -> None:
    if path.suffix.lower() not in ARRAY_SUFFIXES:
        raise InputError(f"{path}: the sums are written as .npy or .csv; use one of those suffixes")
    write_array(path, _sums(problem, outputs))


def _sums(problem: Problem[Params], outputs: Arrays) -> np.ndarray:
    """At the scale of the files, and in their rows and columns."""
    c = lower(outputs["c"], problem.context.get("lifted", ()))
    columns = problem.context.get("columns", 1)
    return c if columns == 1 else c.reshape(-1, columns)
