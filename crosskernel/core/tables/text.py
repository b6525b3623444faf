"""Reading a table from delimited text."""

import csv
from pathlib import Path

import numpy as np

from ..errors import InputError
from .arrays import table_from_array
from .columns import numbered
from .table import Table, TableParams


def read_text(path: Path, params: TableParams) -> Table:
    lines = [line for line in path.read_text("utf-8-sig", "replace").splitlines() if line.strip()]
    if not lines:
        raise InputError(f"{path.name}: the file is empty")
    separator = next((mark for mark in "\t;," if mark in lines[0]), None)
    rows = list(csv.reader(lines, delimiter=separator)) if separator else [x.split() for x in lines]
    if len({len(row) for row in rows}) > 1:
        raise InputError(f"{path.name}: the rows differ in length")
    cells = np.array([[_number(cell) for cell in row] for row in rows])
    names = numbered(cells.shape[1])
    if np.isnan(cells[0]).all():
        names, cells = tuple(rows[0]), cells[1:]
    numeric = np.isfinite(cells).sum(axis=0) * 2 > len(cells)
    dtype = [(name, "f8" if keep else "U1") for name, keep in zip(names, numeric, strict=True)]
    return table_from_array(np.array([tuple(row) for row in cells], dtype), path.name, params)


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan
