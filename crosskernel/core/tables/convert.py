"""Turning a block of text into numbers: in C where all is plain, cell by cell where it is not."""

import re
from collections.abc import Sequence

import numpy as np

from .cells import FLOAT32_LIMIT, Decimal, Kind, read_cell
from .rows import BLANK

# `float` also takes underscores, other scripts' digits and words, which `read_cell` must judge.
_NOT_PLAIN = {mark: re.compile(rf"[^-+0-9eE {mark}]") for mark in ".,"}


def convert_plain(
    lines: list[str], separator: str, decimal: Decimal, width: int
) -> np.ndarray | None:
    """Float64 rows, or None unless every line is `width` plain numbers that float32 can hold."""
    text = "".join(lines)
    if not text.isascii() or not lines[0].strip():
        return None
    if decimal == "," and separator != ",":
        if "." in text:
            return None
        lines = [line.replace(",", ".") for line in lines]
    elif decimal == "," and "." in text:
        return None
    try:
        delimiter = None if separator == BLANK else separator
        values = np.loadtxt(lines, delimiter=delimiter, comments=None, ndmin=2)
    except ValueError:
        return None
    return values if values.shape == (len(lines), width) and _in_range(values) else None


def convert_column(cells: Sequence[str], decimal: Decimal) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's value and its `Kind`."""
    if not _NOT_PLAIN[decimal].search("".join(cells)):
        pointed = cells if decimal == "." else [cell.replace(",", ".") for cell in cells]
        try:
            values = np.array([float(cell) if cell else np.nan for cell in pointed])
        except ValueError:
            pass
        else:
            empty = np.isnan(values)
            if _in_range(values[~empty]):
                return values, np.where(empty, Kind.EMPTY, Kind.NUMBER)
    places = {cell: place for place, cell in enumerate(set(cells))}
    distinct = np.array([read_cell(cell, decimal) for cell in places])
    values, kinds = distinct[[places[cell] for cell in cells]].T
    return values, kinds


def _in_range(values: np.ndarray) -> bool:
    return bool((np.abs(values) < FLOAT32_LIMIT).all())
