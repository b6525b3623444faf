"""Matrix product, c = a·b: so much arithmetic a byte that speed is a matter of reusing loads."""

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
    Settings,
    Size,
    TableParams,
    Work,
    close,
    dtypes,
    empty,
    format_shape,
    require_indexable,
    tolerance_for,
    write_array,
)

from .factors import read_factors

TITLE = "matrix product"
PATTERN = "dense linear algebra"
RESEMBLES = {"tiled product": ("single", "half")}
EQUALITY = "Every element is the true one, to within a sum in float32 and the result's rounding."
DTYPES = ("float32", "float16", "bfloat16")
LADDERS = {
    "cuda": ("naive", "simple", "shared", "registers", "wide", "mma", "tuned"),
    "triton": ("simple", "large", "tuned"),
    "taichi": ("simple", "shared", "tuned"),
    "openmp": ("simple", "reordered", "tuned"),
}

# Of a part. With fewer, BLAS changes routines, and the step in its time would pass for growth.
_LEAST_ROWS = 16


class Params(TableParams, frozen=True, kw_only=True):
    """Only how to read the files."""


def product(a: np.ndarray, b: np.ndarray, params: Params) -> Problem[Params]:
    """`a` is m×k, `b` is k×n and `c` is m×n, all of one type and stored by rows."""
    require_indexable(shape := (a.shape[0], b.shape[1]))
    return Problem(
        inputs={"a": a, "b": b},
        outputs={"c": Buffer(shape, a.dtype)},
        params=params,
        shape=f"{format_shape(a.shape)} by {format_shape(b.shape)}",
    )


def normal(
    params: Params, rng: np.random.Generator, m: int, n: int, k: int, dtype: str
) -> Problem[Params]:
    a, b = empty((m, k), "float32"), empty((k, n), "float32")
    for factor in (a, b):
        rng.standard_normal(dtype=np.float32, out=factor)
    return product(a.astype(dtype, copy=False), b.astype(dtype, copy=False), params)


def _sizes(*shapes: tuple[int, int, int]) -> dict[Size, Settings]:
    full, small, tiny = ({"m": m, "n": n, "k": k} for m, n, k in shapes)
    return {"full": full, "small": small, "tiny": tiny}


CASES = (
    Case(
        "single",
        "Square, in true float32, which tensor cores cannot do",
        normal,
        _sizes((4_096, 4_096, 4_096), (512, 512, 512), (67, 76, 44)),
    ),
    Case(
        "half",
        "Square, in float16, for tensor cores",
        normal,
        _sizes((8_192, 8_192, 8_192), (1_024, 1_024, 1_024), (72, 88, 40)),
        dtype="float16",
    ),
    Case(
        "ragged",
        "Odd sides, so that rows start at addresses that wide loads cannot take",
        normal,
        _sizes((4_099, 4_101, 4_103), (515, 517, 519), (35, 37, 39)),
        dtype="float16",
    ),
    Case(
        "skinny",
        "Sixteen rows, as when a language model decodes, so memory is the limit",
        normal,
        _sizes((16, 8_192, 8_192), (16, 2_048, 2_048), (5, 40, 136)),
        dtype="float16",
    ),
)


def _tolerance(dtype: str) -> float:
    """A half type is rounded to only once, at the end, so it gets one unit in its last place."""
    return max(tolerance_for("float32"), float(dtypes.finfo(dtype).eps))


def oracle(problem: Problem[Params]) -> Arrays:
    """Every element in float64, and the scale at which each may be off.

    The scale is an element's own size, and more where its terms cancel: each of k additions in
    float32 rounds at the size of the terms, and such errors add up to about √k of one.
    """
    a, b = (problem.inputs[name].astype(np.float32, copy=False) for name in "ab")
    c = a.astype(np.float64) @ b.astype(np.float64)
    k, single, tolerance = len(b), np.finfo(np.float32), _tolerance(problem.dtype)
    scale = np.abs(a) @ np.abs(b)
    scale *= (k**0.5 + 4) * single.eps / tolerance  # The 4 is for tensor cores, which truncate.
    scale += np.abs(c, dtype=np.float32)
    underflow = float(dtypes.finfo(problem.dtype).smallest_subnormal) + k * float(single.tiny)
    scale += underflow / tolerance
    return {"c": c, "scale": scale}


def check(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    return close("c", outputs["c"], expected["c"], _tolerance(problem.dtype), expected["scale"])


def work(problem: Problem[Params]) -> Work:
    a, b = problem.inputs["a"], problem.inputs["b"]
    return Work(a.nbytes + b.nbytes + len(a) * b[0].nbytes, flops_per_step=2 * len(a) * b.size)


def shrink(problem: Problem[Params], fraction: float) -> Problem[Params]:
    a, b = problem.inputs["a"], problem.inputs["b"]
    return product(a[: max(_LEAST_ROWS, round(len(a) * fraction))], b, problem.params)


def perturb(problem: Problem[Params], rng: np.random.Generator) -> Problem[Params]:
    m, (k, n) = len(problem.inputs["a"]), problem.inputs["b"].shape
    return normal(problem.params, rng, m, n, k, problem.dtype)


def read(paths: Sequence[Path], params: Params, dtype: str | None) -> Problem[Params]:
    a, b, notes = read_factors(paths, params, dtype)
    return dataclasses.replace(product(a, b, params), notes=notes)


def answer(problem: Problem[Params], outputs: Arrays) -> dict[str, Any]:
    c = outputs["c"]
    return {"shape": list(c.shape), "norm": float(np.linalg.norm(c.astype(np.float64)))}


def write(problem: Problem[Params], outputs: Arrays, path: Path) -> None:
    if path.suffix.lower() not in ARRAY_SUFFIXES:
        raise InputError(f"{path}: the product is written as .npy or .csv; use one of those")
    write_array(path, outputs["c"])
