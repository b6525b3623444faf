"""Matrix transpose, out of place: a copy whose reads and writes cannot both be in order."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, structs

from crosskernel.kit import (
    ARRAY_SUFFIXES,
    Arrays,
    Buffer,
    Case,
    Check,
    InputError,
    Problem,
    Setting,
    Settings,
    Size,
    TableParams,
    Work,
    blocks,
    dtypes,
    empty,
    exact,
    format_shape,
    is_image,
    read_table,
    write_array,
    write_image,
)

TITLE = "matrix transpose"
PATTERN = "data movement"
EQUALITY = "Every element is exactly the one across the diagonal."
DTYPES = dtypes.ALL
LADDERS = {"cuda": ("simple", "coalesced", "padded", "diagonal", "tuned")}

_BAND = 64  # Rows that the oracle turns at a time: a cache line of each fits in the first level.
_LEAST_ELEMENTS = 1 << 22  # Of a part. On fewer, tuned NumPy may leave some of 16 threads idle.


class Params(TableParams, frozen=True, kw_only=True):
    repeats: Annotated[int, Meta(ge=1, le=10**6)] = 1  # Transposes in one call.
    loop: Literal["launches", "kernel"] = "launches"  # Where the loop over them is.

    @property
    def launches(self) -> int:
        return self.repeats if self.loop == "launches" else 1

    @property
    def turns(self) -> int:
        """Transposes in one launch.

        With each turn, a thread moves on to the place of another. If it stayed, a compiler could
        do its work once, and a thread would find its input in its own first-level cache.
        """
        return self.repeats if self.loop == "kernel" else 1


def transposing(source: np.ndarray, params: Params) -> Problem[Params]:
    rows, columns = source.shape
    where = "a launch each" if params.loop == "launches" else "in one launch"
    repeated = f", {params.repeats:,} times, {where}" if params.repeats > 1 else ""
    return Problem(
        inputs={"source": source},
        outputs={"target": Buffer((columns, rows), source.dtype)},
        params=params,
        shape=format_shape(source.shape) + repeated,
    )


def uniform(
    params: Params, rng: np.random.Generator, height: int, width: int, dtype: str
) -> Problem[Params]:
    """Floats in [0, 1), or integers from the type's whole range."""
    source = empty((height, width), dtype)
    if dtype in dtypes.HALVES:
        source[:] = rng.random(source.shape, np.float32)
    elif dtypes.is_float(dtype):
        rng.random(dtype=source.dtype, out=source)
    else:
        limits = np.iinfo(source.dtype)
        source[:] = rng.integers(limits.min, limits.max, source.shape, source.dtype, endpoint=True)
    return transposing(source, params)


def _sizes(
    full: tuple[int, int], small: tuple[int, int], tiny: tuple[int, int], loop: str = ""
) -> dict[Size, Settings]:
    def settings(shape: tuple[int, int], repeats: int) -> dict[str, Setting]:
        extents: dict[str, Setting] = {"height": shape[0], "width": shape[1]}
        return {**extents, "repeats": repeats, "loop": loop} if loop else extents

    return {"full": settings(full, 32), "small": settings(small, 32), "tiny": settings(tiny, 3)}


CASES = (
    Case(
        "square",
        "Far larger than any cache, so memory is the limit",
        uniform,
        _sizes((8_192, 8_192), (2_048, 2_048), (132, 132)),
    ),
    Case(
        "wide",
        "Unequal sides, and too few tiles to fill a large GPU",
        uniform,
        _sizes((1_024, 256), (1_024, 256), (139, 37)),
    ),
    Case(
        "odd",
        "Sides that no power-of-two tile divides, timed as a loop over launches",
        uniform,
        _sizes((1_500, 1_500), (756, 756), (75, 75), loop="launches"),
    ),
    Case(
        "inner",
        "The same matrix as odd, timed as a loop inside the kernel",
        uniform,
        _sizes((1_500, 1_500), (756, 756), (75, 75), loop="kernel"),
    ),
    Case(
        "small",
        "So little work that the launch costs more",
        uniform,
        _sizes((600, 600), (600, 600), (29, 29)),
    ),
)


def oracle(problem: Problem[Params]) -> Arrays:
    """Nothing is computed, so the source's own type is exact."""
    source = problem.inputs["source"]
    target = np.empty(source.shape[::-1], source.dtype)
    for top in range(0, len(source), _BAND):
        target[:, top : top + _BAND] = source[top : top + _BAND].T
    return {"target": target}


def check(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    return exact("target", outputs["target"], expected["target"])


def work(problem: Problem[Params]) -> Work:
    return Work(2 * problem.inputs["source"].nbytes, 0, problem.params.repeats, "transpose")


def shrink(problem: Problem[Params], fraction: float) -> Problem[Params]:
    """Repeats go first, since fewer rows would sit differently in the caches."""
    source, wanted = problem.inputs["source"], problem.params.repeats * fraction
    params = structs.replace(problem.params, repeats=max(1, round(wanted)))
    rows = max(blocks(_LEAST_ELEMENTS, source.shape[1]), round(len(source) * wanted))
    return transposing(source[:rows], params)


def perturb(problem: Problem[Params], rng: np.random.Generator) -> Problem[Params]:
    height, width = problem.inputs["source"].shape
    return uniform(problem.params, rng, height, width, problem.dtype)


def read(paths: Sequence[Path], params: Params, dtype: str | None) -> Problem[Params]:
    """One channel of a picture is a matrix of its height and width."""
    if len(paths) != 1:
        raise InputError(f"transpose takes one file, and was given {len(paths)}; run it on each")
    table = read_table(paths[0], params, dtype=None)
    if table.rounded and not dtype:
        raise InputError(
            f"{paths[0].name}: float64 would round {table.rounded}, and int64 cannot hold every "
            "value; choose other columns with --set columns=, or give --dtype=float64 to round it"
        )
    dtype = dtype or dtypes.holding(table.values.dtype)
    source = dtypes.converted(table.values, dtype, str(paths[0]))
    notes, picture = table.notes, False
    if table.image_shape and source.shape[1] == 1:
        source, picture = source.reshape(table.image_shape), True
    elif table.image_shape:
        notes += (
            f"{paths[0].name}: a colour picture is a table with a row for each pixel; to transpose "
            "the picture itself, choose one channel, as in --set columns=green",
        )
    problem = transposing(source, params)
    return dataclasses.replace(
        problem, notes=notes, context={"picture": picture, "depth": table.depth}
    )


def answer(problem: Problem[Params], outputs: Arrays) -> dict[str, Any]:
    return {"shape": list(outputs["target"].shape)}


def write(problem: Problem[Params], outputs: Arrays, path: Path) -> None:
    target = outputs["target"]
    if path.suffix.lower() in ARRAY_SUFFIXES:
        write_array(path, target)
    elif is_image(path) and problem.context.get("picture"):
        write_image(path, target, problem.context["depth"])
    else:
        raise InputError(f"{path}: write .csv, .npy or, from one channel of a picture, a picture")
