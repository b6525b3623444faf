"""Backprop's parameters, its starting weights, and making a problem of a table."""

import math
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta, structs

from crosskernel.kit import (
    MAX_ELEMENTS,
    Buffer,
    InputError,
    Problem,
    Table,
    TableParams,
    counted,
    empty,
    narrowed,
    read_table,
)

DEFAULT_TARGET = 0.1
_BLOCK = 1 << 16  # Weights drawn at a time, so that their float64 form stays in cache.


class Params(TableParams, frozen=True, kw_only=True):
    hidden: Annotated[int, Meta(ge=1, le=2**20)] = 16
    epochs: Annotated[int, Meta(ge=1)] = 1
    rate: Annotated[float, Meta(gt=0, le=1000)] = 0.3
    momentum: Annotated[float, Meta(ge=0, lt=1)] = 0.3
    target: str | None = None  # A column, by header name or by number from 1.
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0  # Of the starting weights.


def training(
    rows: np.ndarray,
    targets: np.ndarray,
    params: Params,
    start: tuple[np.ndarray, np.ndarray] | None = None,
) -> Problem[Params]:
    count, n = rows.shape
    if count * params.epochs > MAX_ELEMENTS:
        raise InputError(
            f"{params.epochs:,} epochs of {counted(count, 'row')} are more steps than 32 "
            f"bits count; use --set epochs={MAX_ELEMENTS // count} or less"
        )
    if start is None:
        rng = np.random.default_rng(params.seed)
        start = _layer(rng, n, params.hidden), _layer(rng, params.hidden, 1)
    start1, start2 = start
    epochs = f", {params.epochs:,} epochs" if params.epochs > 1 else ""
    return Problem(
        inputs=narrowed({"rows": rows, "targets": targets, "start1": start1, "start2": start2}),
        outputs={
            "w1": Buffer(start1.shape),
            "w2": Buffer(start2.shape),
            "last_output": Buffer((1,)),
        },
        params=params,
        shape=f"{n:,}→{params.hidden:,}→1, {counted(count, 'row')}{epochs}",
    )


def read_examples(path: Path, params: Params) -> tuple[np.ndarray, np.ndarray, tuple[str, ...]]:
    """The rows, their targets, and the reader's notes."""
    if params.target is None:
        table = read_table(path, params)
        return table.values, np.full(len(table.values), DEFAULT_TARGET), table.notes
    table, place = _read_with_target(path, params, params.target)
    if len(table.names) == 1:
        raise InputError(
            f"{path.name}: the target is the only column that was read, which leaves no inputs; "
            "choose more with --set columns=, or leave out --set target"
        )
    return np.delete(table.values, place, axis=1), table.values[:, place], table.notes


def _layer(rng: np.random.Generator, inputs: int, units: int) -> np.ndarray:
    weights = empty((inputs + 1, units))
    flat = weights.reshape(-1)
    for first in range(0, flat.size, _BLOCK):
        block = flat[first : first + _BLOCK]
        block[:] = rng.uniform(-1, 1, block.size) / math.sqrt(inputs)
    return weights


def _read_with_target(path: Path, params: Params, target: str) -> tuple[Table, int]:
    """Inputs and target come from one reading, so that `missing=drop` keeps them in step."""
    table, name = read_table(path, params), _name_of(path, params, target)
    if table.names.count(name) == 1:
        return table, table.names.index(name)
    if name in table.names or params.columns is None:
        flaw = "shares its name with another" if name in table.names else "is not read as data"
        raise InputError(
            f"{path.name}: the column of target={target} {flaw}; give it a header name of its own"
        )
    quoted = '"' + target.replace('"', '""') + '"'
    both = structs.replace(params, columns=f"{params.columns},{quoted}")
    return read_table(path, both), len(table.names)


def _name_of(path: Path, params: Params, target: str) -> str:
    """A number counts the file's columns, text ones included, which only the reader knows."""
    try:
        names = read_table(path, structs.replace(params, columns=target)).names
    except InputError as error:
        raise InputError(str(error).replace("columns=", "target=")) from None
    if len(names) > 1:
        raise InputError(
            f"{path.name}: target={target} names {len(names):,} columns, but the network has one "
            "output; name one"
        )
    return names[0]
