"""Attention, forward: softmax(Q·Kᵀ/√d)·V for each head, two products with a softmax between."""

import dataclasses
import math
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
    empty,
    parallel_for,
    tolerance_for,
    usable_cores,
    write_array,
)

from .inputs import read_operands
from .reference import attend

TITLE = "attention"
PATTERN = "two matrix products fused around a softmax"
RESEMBLES = {"attention": "batch"}
EQUALITY = "Every element is within its type's rounding of the float64 answer, at its own scale."
DTYPES = ("float16", "bfloat16", "float32")
LADDERS = {"cuda": ("simple", "fused", "mma", "tuned")}

WIDEST = 128  # The tuned GPU kernels keep a row of the output in registers.


class Params(TableParams, frozen=True, kw_only=True):
    causal: bool = True  # Query i sees only keys 0 to i.


def attending(q: np.ndarray, k: np.ndarray, v: np.ndarray, params: Params) -> Problem[Params]:
    (heads, queries, d), keys = q.shape, k.shape[1]
    if d > WIDEST:
        raise InputError(
            f"a head is {d:,} wide, and at most {WIDEST} is supported; "
            "if that is several heads side by side, reshape to heads×length×d"
        )
    if params.causal and queries != keys:
        raise InputError(
            f"there are {queries:,} queries and {keys:,} keys, so it is unclear which keys come "
            "before a query; give as many of each, or let all see all with --set causal=false"
        )
    shape = f"{heads:,}×{queries:,}×{d}" + f", {keys:,} keys" * (keys != queries)
    outputs = {"out": Buffer.like(q)}
    return Problem({"q": q, "k": k, "v": v}, outputs, params, shape + ", causal" * params.causal)


def normal(
    params: Params, rng: np.random.Generator, heads: int, length: int, d: int, dtype: str
) -> Problem[Params]:
    q, k, v = (empty((heads, length, d), dtype) for _ in range(3))
    streams = rng.spawn(heads)

    def draw(_: int, start: int, stop: int) -> None:
        for head in range(start, stop):
            q[head], k[head], v[head] = streams[head].standard_normal((3, length, d), np.float32)

    parallel_for(heads, draw, usable_cores())
    return attending(q, k, v, params)


def _sizes(*shapes: tuple[int, int, int]) -> dict[Size, Settings]:
    full, small, tiny = (dict(zip(("heads", "length", "d"), s, strict=True)) for s in shapes)
    return {"full": full, "small": small, "tiny": tiny}


CASES = (
    Case(
        "batch",
        "Many heads of a moderate length, as in training",
        normal,
        _sizes((64, 4_096, 128), (8, 384, 128), (3, 75, 40)),
    ),
    Case(
        "long",
        "A long context, where one head's scores would take a gigabyte",
        normal,
        _sizes((16, 16_384, 128), (2, 1_024, 128), (2, 267, 40)),
    ),
)


def oracle(problem: Problem[Params]) -> Arrays:
    q, k, v = (problem.inputs[name] for name in "qkv")
    out, scale = attend(q, k, v, problem.params.causal, problem.outputs["out"].dtype)
    return {"out": out, "scale": scale}


def check(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    tolerance = tolerance_for(problem.dtype)
    return close("out", outputs["out"], expected["out"], tolerance, expected["scale"])


def work(problem: Problem[Params]) -> Work:
    """A multiply-add in each product, for each column of each pair that is not masked."""
    (heads, queries, d), keys = problem.inputs["q"].shape, problem.inputs["k"].shape[1]
    pairs = queries * (queries + 1) // 2 if problem.params.causal else queries * keys
    return Work(problem.upload_bytes + problem.download_bytes, 4 * heads * pairs * d)


def shrink(problem: Problem[Params], fraction: float) -> Problem[Params]:
    """Heads go first. Then the one that is left is shortened, whose work is quadratic."""
    wanted = len(problem.inputs["q"]) * fraction
    heads, share = max(1, round(wanted)), math.sqrt(min(1, wanted))
    q, k, v = (a[:heads, : math.ceil(a.shape[1] * share)] for a in problem.inputs.values())
    return attending(q, k, v, problem.params)


def perturb(problem: Problem[Params], rng: np.random.Generator) -> Problem[Params]:
    """Each column of each array changes its sign, or does not."""
    d = problem.inputs["q"].shape[2]
    flips = rng.random((3, d)) < 0.5
    flips[2, 0] = True  # So that even one column gives another answer.
    q, k, v = (np.where(f, -a, a) for f, a in zip(flips, problem.inputs.values(), strict=True))
    return attending(q, k, v, problem.params)


def read(paths: Sequence[Path], params: Params, dtype: str | None) -> Problem[Params]:
    (q, k, v), notes = read_operands(paths, params, dtype)
    q3, k3, v3 = (a.reshape(-1, *a.shape[-2:]) for a in (q, k, v))
    problem = attending(q3, k3, v3, params)
    return dataclasses.replace(problem, notes=notes, context={"shape": q.shape})


def _as_given(problem: Problem[Params], out: np.ndarray) -> np.ndarray:
    """In the shape of Q's file, which need not have an axis of heads."""
    return out.reshape(problem.context.get("shape", out.shape))


def answer(problem: Problem[Params], outputs: Arrays) -> dict[str, Any]:
    out = _as_given(problem, outputs["out"])
    return {"shape": list(out.shape), "norm": float(np.linalg.norm(out.astype(np.float64)))}


def write(problem: Problem[Params], outputs: Arrays, path: Path) -> None:
    out, suffix = _as_given(problem, outputs["out"]), path.suffix.lower()
    if suffix not in ARRAY_SUFFIXES or (suffix == ".csv" and out.ndim > 2):
        raise InputError(f"{path}: write .npy or, if Q is length×d, .csv")
    write_array(path, out)
