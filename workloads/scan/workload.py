"""The inclusive prefix sum: every result depends on all the terms before it."""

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
    empty,
    exact,
    write_array,
)

from .terms import PIECE, read_terms

TITLE = "prefix sum"
PATTERN = "scan"
RESEMBLES = {"scan": "large"}
EQUALITY = "Every element is exactly the sum of the terms up to and including its own."
DTYPES = ("int32",)

_LEAST_COUNT = 1 << 22  # Of a part. On fewer, tuned NumPy leaves some of 16 threads idle.


class Params(TableParams, frozen=True, kw_only=True):
    """Only how to read the file."""


def scanning(terms: np.ndarray, params: Params) -> Problem[Params]:
    return Problem({"terms": terms}, {"sums": Buffer.like(terms)}, params, f"{len(terms):,} terms")


def signed(params: Params, rng: np.random.Generator, count: int, dtype: str) -> Problem[Params]:
    """Odd numbers from -1,023 to 1,023, so that no term is 0. Even for the longest array, int32
    holds over 70 standard deviations of their sum."""
    terms = empty((count,), dtype)
    for start in range(0, count, PIECE):
        piece = terms[start : start + PIECE]
        piece[:] = rng.integers(-1024, 1024, len(piece), np.int32) | 1
    return scanning(terms, params)


CASES = (
    Case(
        "large",
        "An array far larger than any cache",
        signed,
        {"full": {"count": 2**28}, "small": {"count": 2**24}, "tiny": {"count": 40_003}},
    ),
)


def oracle(problem: Problem[Params]) -> Arrays:
    """int32 is exact, since a file whose sums would overflow it has been refused."""
    return {"sums": np.cumsum(problem.inputs["terms"], dtype=np.int32)}


def check(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    return exact("sums", outputs["sums"], expected["sums"])


def work(problem: Problem[Params]) -> Work:
    terms = problem.inputs["terms"]  # A term takes a load, an addition and a store.
    return Work(2 * terms.nbytes, flops_per_step=terms.size, integer=True)


def shrink(problem: Problem[Params], fraction: float) -> Problem[Params]:
    terms = problem.inputs["terms"]
    return scanning(terms[: max(_LEAST_COUNT, round(len(terms) * fraction))], problem.params)


def perturb(problem: Problem[Params], rng: np.random.Generator) -> Problem[Params]:
    return signed(problem.params, rng, len(problem.inputs["terms"]), problem.dtype)


def read(paths: Sequence[Path], params: Params, dtype: str | None) -> Problem[Params]:
    terms, notes = read_terms(paths, params)
    return dataclasses.replace(scanning(terms, params), notes=notes)


def answer(problem: Problem[Params], outputs: Arrays) -> dict[str, Any]:
    return {"count": len(outputs["sums"]), "last": int(outputs["sums"][-1])}


def write(problem: Problem[Params], outputs: Arrays, path: Path) -> None:
    if path.suffix.lower() not in ARRAY_SUFFIXES:
        raise InputError(f"{path}: the sums are written as .npy or .csv; use one of those suffixes")
    write_array(path, outputs["sums"])
