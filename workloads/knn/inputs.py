"""kNN's parameters, and making a problem of references and queries."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta, structs

from crosskernel.kit import (
    MAX_ELEMENTS,
    Buffer,
    Centred,
    InputError,
    Problem,
    Table,
    TableParams,
    counted,
    extremes_of,
    format_shape,
    listing,
    narrowed,
    order_by_name,
    quote,
    read_table,
)

# Outside these, sums of squared differences overflow or vanish in float32.
LEAST_SPAN, GREATEST_SPAN = 1e-12, 1e14


class Params(TableParams, frozen=True, kw_only=True):
    k: Annotated[int, Meta(ge=1)] = 10
    query: str | None = None  # One query's coordinates, in place of a file: "30,90".
    query_columns: str | None = None  # Of the queries' file, where `columns` does not suit it.


def search(
    references: np.ndarray, queries: np.ndarray, params: Params, notes: Sequence[str] = ()
) -> Problem[Params]:
    n, m, k = len(references), len(queries), params.k
    if k > n:
        raise InputError(
            f"k={k:,} is more than the {counted(n, 'reference')}; use --set k={n} or less"
        )
    if n > MAX_ELEMENTS:
        raise InputError(
            f"{n:,} references are too many for 32-bit indices, which allow {MAX_ELEMENTS:,}; "
            "search parts of the file in turn"
        )
    _require_scale(references, queries)
    asked = "1 query" if m == 1 else f"{m:,} queries"
    return Problem(
        inputs=narrowed({"references": references, "queries": queries}),
        outputs={"indices": Buffer((m, k), "int32"), "distances": Buffer((m, k))},
        params=params,
        shape=f"{format_shape(references.shape)}, {asked}, k={k:,}",
        notes=tuple(notes),
    )


def read(paths: Sequence[Path], params: Params) -> Problem[Params]:
    if len(paths) + (params.query is not None) != 2:
        given = counted(len(paths), "file") + " and --set query" * (params.query is not None)
        raise InputError(
            f"knn was given {given}; give a file of references, and then either a file of queries "
            "or one query, as in --set query=30,90"
        )
    if params.query is not None and params.query_columns is not None:
        raise InputError("--set query_columns is for a file of queries; leave it out")
    references = read_table(paths[0], params, mapped=True, dtype=None)
    notes = list(references.notes)
    if params.query is None:
        own = structs.replace(params, columns=params.query_columns or params.columns)
        table = read_table(paths[1], own, dtype=None)
        values = _matched(table, paths[1], references, paths[0], notes)
        table = dataclasses.replace(table, values=values)
        notes += [note for note in table.notes if note not in notes]
    else:
        table = Table(parse_query(params.query, references.names), references.names)
    known = Centred.of(references)
    asked = Centred(table, known.origin)
    problem = search(known.narrowed(), asked.narrowed(), params, notes)
    return dataclasses.replace(problem, context={"references": known, "queries": asked})


def parse_query(text: str, columns: Sequence[str]) -> np.ndarray:
    cells = text.split(",")
    if len(cells) != len(columns):
        raise InputError(
            f"--set query={text} has {counted(len(cells), 'coordinate')}, but the references "
            f"have {_described(columns)}; give one for each, with commas between them"
        )
    for cell in cells:
        try:
            usable = abs(float(cell)) <= float(np.finfo(np.float32).max)
        except ValueError:
            usable = False
        if not usable:
            raise InputError(
                f"--set query={text}: {quote(cell)} is not a finite float32 number; "
                "write the coordinates as in query=30,90.5"
            )
    if all(re.fullmatch(r"\s*-?[0-8]?[0-9]{1,18}\s*", cell) for cell in cells):
        return np.array([[int(cell) for cell in cells]])  # Times in nanoseconds need all 64 bits.
    return np.array([[float(cell) for cell in cells]])


def _matched(
    queries: Table, path: Path, references: Table, reference_path: Path, notes: list[str]
) -> np.ndarray:
    """The queries, with each column in the place of the references' column of that name."""
    own, wanted = queries.names, references.names
    if len(own) != len(wanted):
        raise InputError(
            f"the queries in {path.name} have {_described(own)}, but the references in "
            f"{reference_path.name} have {_described(wanted)}; put each query on a row, and pick "
            "as many columns with --set columns= or --set query_columns="
        )
    if order := order_by_name(own, wanted, f"{reference_path.name} and {path.name}"):
        notes.append(f"{path.name}: its columns were put in the order of {reference_path.name}'s")
        return queries.values[:, order]
    if own == wanted or any(all(map(str.isdigit, names)) for names in (own, wanted)):
        return queries.values
    notes.append(f"{path.name}: took {listing(own)} for {listing(wanted)}")
    return queries.values


def _described(columns: Sequence[str]) -> str:
    return f"{counted(len(columns), 'column')} ({listing(columns)})"


def _require_scale(references: np.ndarray, queries: np.ndarray) -> None:
    extremes = np.concatenate([extremes_of(references), extremes_of(queries)], dtype=np.float64)
    if not np.isfinite(extremes).all():
        raise InputError("the references or the queries hold NaN or infinity")
    span = np.ptp(extremes, axis=0).max()
    if span > GREATEST_SPAN or 0 < span < LEAST_SPAN:
        raise InputError(
            f"the widest column of the references and queries spans {span:.3g}, and squared "
            f"distances need a span from {LEAST_SPAN:g} to {GREATEST_SPAN:g} in float32; "
            "rescale the data"
        )
