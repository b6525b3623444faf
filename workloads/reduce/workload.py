"""Reduction, the sum of an array: each byte is read once, and all threads meet in one result."""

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
    TableParams,
    Work,
    close,
    empty,
    write_array,
)

from .terms import pieces, read_terms

TITLE = "sum of an array"
PATTERN = "reduction"
RESEMBLES = {"reduction": "large"}
EQUALITY = "The sum is that of float64, to within the rounding of its partial sums."
DTYPES = ("float32", "float64")
LADDERS = {
    "cuda": ("atomics", "divergent", "strided", "simple", "coarsened", "shuffles", "tuned"),
}

_LEAST_COUNT = 1 << 22  # Of a part. On fewer, tuned NumPy leaves some of 16 threads idle.


class Params(TableParams, frozen=True, kw_only=True):
    """Only how to read the file."""


def summing(terms: np.ndarray, params: Params) -> Problem[Params]:
    outputs = {"total": Buffer((1,), "float64")}
    return Problem({"terms": terms}, outputs, params, f"{len(terms):,} terms")


def signed(params: Params, rng: np.random.Generator, count: int, dtype: str) -> Problem[Params]:
    """From 0.5 to 1, with either sign, so that no term is too small to be missed.

    They have at most 30 bits, so float64 adds them exactly while a partial sum is under 2^23. With
    random signs none comes near that, in any order.
    """
    terms, unit = empty((count,), dtype), 2 ** (24 if dtype == "float32" else 30)
    for piece in pieces(terms):
        piece[:] = rng.integers(-unit // 2, unit // 2, len(piece), np.int32)
        piece /= unit
        piece += np.copysign(0.5, piece)
    return dataclasses.replace(summing(terms, params), context={"exact": True})


CASES = (
    Case(
        "large",
        "An array far larger than any cache",
        signed,
        {"full": {"count": 2**28}, "small": {"count": 2**24}, "tiny": {"count": 40_003}},
    ),
)


def oracle(problem: Problem[Params]) -> Arrays:
    """The sum, and how far rounding can take a right kernel from it, as a share of Σ|terms|."""
    terms = problem.inputs["terms"]
    sums, magnitude, squares = [], 0.0, 0.0
    for piece in pieces(terms):
        wide = piece.astype(np.float64)
        sums.append(wide.sum())
        magnitude += np.abs(wide, out=wide).sum()
        if terms.dtype == np.float32:
            squares += np.square(wide, out=wide).sum()
    total = np.sum(sums, keepdims=True)
    # In any order, each addition in float64 rounds by at most an epsilon of all the magnitudes.
    tolerance = 0.0 if problem.context.get("exact") else len(terms) * 2.0**-52
    if terms.dtype == np.float32 and magnitude:
        # Libraries keep short partial sums in float32. Their errors grow as a random walk does
        # where terms cancel, and with the sum itself where they do not.
        tolerance += 4e-6 * (np.sqrt(squares) + abs(total[0])) / magnitude
    return {"total": total, "tolerance": np.array(tolerance), "magnitude": np.array(magnitude)}


def check(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    tolerance, magnitude = float(expected["tolerance"]), float(expected["magnitude"])
    return close("total", outputs["total"], expected["total"], tolerance, magnitude)


def work(problem: Problem[Params]) -> Work:
    terms = problem.inputs["terms"]
    return Work(terms.nbytes, flops_per_step=terms.size)


def shrink(problem: Problem[Params], fraction: float) -> Problem[Params]:
    terms = problem.inputs["terms"]
    part = summing(terms[: max(_LEAST_COUNT, round(len(terms) * fraction))], problem.params)
    return dataclasses.replace(part, context=problem.context)


def perturb(problem: Problem[Params], rng: np.random.Generator) -> Problem[Params]:
    return signed(problem.params, rng, len(problem.inputs["terms"]), problem.dtype)


def read(paths: Sequence[Path], params: Params, dtype: str | None) -> Problem[Params]:
    terms, notes = read_terms(paths, params, dtype)
    return dataclasses.replace(summing(terms, params), notes=notes)


def answer(problem: Problem[Params], outputs: Arrays) -> dict[str, Any]:
    return {"count": len(problem.inputs["terms"]), "sum": float(outputs["total"][0])}


def write(problem: Problem[Params], outputs: Arrays, path: Path) -> None:
    if path.suffix.lower() not in ARRAY_SUFFIXES:
        raise InputError(f"{path}: the sum is written as .npy or .csv; use one of those suffixes")
    write_array(path, outputs["total"])
