"""Histogram of bytes: no arithmetic to speak of, but every thread wants the same few counters."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from crosskernel.kit import (
    ARRAY_SUFFIXES,
    Arrays,
    Buffer,
    Case,
    Check,
    InputError,
    Problem,
    Work,
    empty,
    exact,
    write_array,
    write_csv,
)

from .files import read_values

TITLE = "histogram"
PATTERN = "contended counting"
RESEMBLES = {"scatter": "uniform"}
EQUALITY = "Every count is exact."
DTYPES = ("uint8",)
LADDERS = {
    "cuda": ("simple", "private", "aggregated", "wide", "tuned"),
    "triton": ("simple", "private", "tuned"),
    "openmp": ("simple", "private", "tuned"),
}
BINS = 256

_PIECE = 1 << 20  # Bytes that are made or counted at a time, so that temporaries stay small.
_LEAST_COUNT = 1 << 23  # Of a part. On fewer, tuned NumPy leaves some of 16 threads idle.


class Params(msgspec.Struct, frozen=True, kw_only=True):
    raw: bool = False  # Count the file's own bytes, even if it holds a picture or an array.
    channel: Literal["all", "red", "green", "blue"] = "all"  # Of a colour picture.


def counting(values: np.ndarray, params: Params) -> Problem[Params]:
    return Problem(
        inputs={"values": values},
        outputs={"counts": Buffer(BINS, "int32")},  # No array has 2³¹ elements.
        params=params,
        shape=f"{len(values):,} bytes",
    )


def uniform(params: Params, rng: np.random.Generator, count: int, dtype: str) -> Problem[Params]:
    values = empty(count, dtype)
    for piece in _pieces(values):
        piece[:] = np.frombuffer(rng.bytes(len(piece)), np.uint8)
    return counting(values, params)


def skewed(params: Params, rng: np.random.Generator, count: int, dtype: str) -> Problem[Params]:
    problem = uniform(params, rng, count, dtype)
    for piece in _pieces(problem.inputs["values"]):
        piece *= np.frombuffer(rng.bytes(len(piece)), np.uint8) < round(BINS / 10)
    return problem


def _pieces(values: np.ndarray) -> list[np.ndarray]:
    return [values[start : start + _PIECE] for start in range(0, len(values), _PIECE)]


_SIZES = {"full": {"count": 2**29}, "small": {"count": 2**22}, "tiny": {"count": 20_011}}
CASES = (
    Case("uniform", "Every value is equally likely, as in a compressed file", uniform, _SIZES),
    Case("skewed", "Nine bytes in ten are zero, as in a picture of the night sky", skewed, _SIZES),
)


def oracle(problem: Problem[Params]) -> Arrays:
    parts = [np.bincount(piece, minlength=BINS) for piece in _pieces(problem.inputs["values"])]
    return {"counts": np.sum(parts, axis=0)}


def check(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    return exact("counts", outputs["counts"], expected["counts"])


def work(problem: Problem[Params]) -> Work:
    count = len(problem.inputs["values"])
    return Work(count + problem.download_bytes, flops_per_step=count, integer=True)


def shrink(problem: Problem[Params], fraction: float) -> Problem[Params]:
    values = problem.inputs["values"]
    return counting(values[: max(_LEAST_COUNT, round(len(values) * fraction))], problem.params)


def perturb(problem: Problem[Params], rng: np.random.Generator) -> Problem[Params]:
    """The last byte moves to another bin too, since a shift may leave even counts as they were."""
    values = problem.inputs["values"] + np.uint8(rng.integers(1, BINS - 1))
    values[-1:] += 1
    return counting(values, problem.params)


def read(paths: Sequence[Path], params: Params, dtype: str | None) -> Problem[Params]:
    if len(paths) != 1:
        raise InputError(f"histogram takes one file, and was given {len(paths)}; run it on each")
    values, notes = read_values(paths[0], params.raw, params.channel)
    return dataclasses.replace(counting(values, params), notes=notes)


def answer(problem: Problem[Params], outputs: Arrays) -> dict[str, Any]:
    return {"counts": outputs["counts"].tolist()}


def write(problem: Problem[Params], outputs: Arrays, path: Path) -> None:
    if path.suffix.lower() not in ARRAY_SUFFIXES:
        raise InputError(f"{path}: the counts are written as .csv or .npy; use one of those")
    if path.suffix.lower() == ".csv":
        write_csv(path, ("value", "count"), enumerate(outputs["counts"].tolist()))
    else:
        write_array(path, outputs["counts"])
