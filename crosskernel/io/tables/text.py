"""Reading delimited text: the dialect and layout from a sample, then every row against them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...system.errors import InputError
from . import wording
from .blocks import blocks
from .body import Body
from .cells import Decimal, read_cell
from .census import describe
from .columns import pick_columns
from .decimals import choose_decimal
from .encoding import TextFile, survey
from .layout import Layout, find_layout
from .rows import OpenQuoteError
from .sample import take_sample
from .separators import choose_grid
from .table import Table, TableParams


def read_text(path: Path, params: TableParams) -> Table:
    file = survey(path, params.encoding)
    try:
        layout, notes = _inspect(file, params)
        return _read_rows(file, layout, params, notes)
    except OpenQuoteError as error:
        raise InputError(
            f"{file.name} line {error.line}: a quote in {wording.quote(error.text.strip())} "
            "is not closed where its cell ends; close it or remove it"
        ) from None


def _inspect(file: TextFile, params: TableParams) -> tuple[Layout, list[str]]:
    sample = take_sample(file, params.skip or 0)
    grid, notes = choose_grid(sample, params)
    layout = find_layout(file, sample, grid, params.header)
    return layout, [*notes, *layout.notes]


def _read_rows(file: TextFile, layout: Layout, params: TableParams, notes: list[str]) -> Table:
    chosen = params.columns is not None
    if params.columns is not None:
        watched = columns = pick_columns(params.columns, layout.names, file.name)
    else:
        watched = list(range(layout.indexed, layout.width))
        columns = [index for index in layout.numeric if index >= layout.indexed]
    decimal: Decimal = "," if params.decimal in ("comma", ",") else "."
    if params.decimal is None:
        decimal = choose_decimal(file, layout, watched)
    drop = params.missing == "drop"

    body = Body(file, layout, decimal, columns, watched, drop)
    body.read()
    is_numeric = body.census.numeric()
    if not chosen and (numeric := [index for index in watched if is_numeric[index]]) != columns:
        # The sample misled. This is rare, and reading twice saves holding text columns always.
        del body
        columns = numeric
        body = Body(file, layout, decimal, columns, watched, drop)
        body.read()

    if flaw := body.census.first_flaw(columns, allow_gaps=drop, sure=params.decimal is not None):
        place = f"{file.name} line {flaw.line}, column {wording.column(layout.names, flaw.column)}"
        raise InputError(f"{place}: {describe(flaw, decimal)}")
    if not len(body.values):
        raise InputError(
            wording.all_dropped(file.name) if body.dropped else f"{file.name}: has no rows of data"
        )
    if not columns:
        raise InputError(f"{file.name}: no column is mostly numbers; choose with --set columns=")
    if not chosen:
        notes += _ignored_columns(file.name, layout, is_numeric, body.census.has_text())
    notes += _row_notes(file.name, body)
    if decimal == "," and params.decimal is None:
        notes.append(f"{file.name}: read with decimal commas")
    if params.decimal is None and (grouped := body.census.first_grouped(columns)):
        notes.append(
            f"{file.name}: read the mark in {wording.quote(grouped.cell.strip())} "
            f"(line {grouped.line}) as a thousands separator, going by the other cells"
        )

    def whole() -> Any:
        import pandas as pd

        rows = (row for block in blocks(file, layout) for row in block.rows())
        cells = [(row.cells + [""] * layout.width)[: layout.width] for row in rows]
        return pd.DataFrame(cells, columns=layout.names)

    kept = None
    if body.dropped:
        cells = whole().iloc[:, columns].map(lambda cell: read_cell(cell, decimal)[0])
        kept = np.flatnonzero(cells.notna().all(axis=1))
    values = body.values
    if (np.rint(values) == values).all() and np.abs(values).max() < 2**63:
        values = values.astype(np.int64)
    names = tuple(layout.names[index] for index in columns)
    return Table(values, names, tuple(notes), None, kept, whole)


def _ignored_columns(
    file_name: str, layout: Layout, is_numeric: np.ndarray, has_text: np.ndarray
) -> Iterator[str]:
    others = [int(index) for index in np.flatnonzero(~is_numeric) if index >= layout.indexed]
    for kind, indices in (
        ("index", [0] if layout.indexed else []),
        ("text", [index for index in others if has_text[index]]),
        ("empty", [i for i in others if not has_text[i] and i < layout.least_width]),
    ):
        if indices:
            yield wording.ignored(file_name, kind, layout.names, indices)


def _row_notes(file_name: str, body: Body) -> Iterator[str]:
    if body.dropped:
        yield wording.dropped(file_name, body.dropped, f"line {body.first_dropped_line}")
    if body.repeated_headers:
        yield f"{file_name}: skipped {wording.count(body.repeated_headers, 'repeated header')}"
    if body.comment_lines:
        yield f"{file_name}: skipped {wording.count(body.comment_lines, 'comment')} among the rows"
