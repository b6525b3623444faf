"""Turning a block of text into numbers: in C where all is plain, cell by cell where it is not."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from .cells import FLOAT32_LIMIT, Decimal, Kind, read_cell
from .layout import Layout
from .rows import BLANK

# `float` also takes underscores, other scripts' digits and words, which `read_cell` must judge.
_NOT_PLAIN = {mark: re.compile(rf"[^-+0-9eE {mark}]") for mark in ".,"}


def convert_plain(
    lines: list[str], layout: Layout, decimal: Decimal, text_columns: Sequence[int]
) -> np.ndarray | None:
    """A float64 row for each line, in which a text column holds its cell's `Kind`.

    None unless every line is one whole row, and every other cell a plain number that float32 holds.
    """
    text = "".join(lines)
    if not _splits_alike(text, lines, layout):
        return None
    if decimal == ",":
        if "." in text or layout.separator == ",":
            return None
        lines = [line.replace(",", ".") for line in lines]
    kind_of = cache(lambda cell: read_cell(cell, ".")[1])
    try:
        values = np.loadtxt(
            lines,
            delimiter=None if layout.separator == BLANK else layout.separator,
            comments=None,
            quotechar='"',
            converters=dict.fromkeys(text_columns, kind_of),
            ndmin=2,
        )
    except ValueError:
        return None
    return values if values.shape == (len(lines), layout.width) and _in_range(values) else None


def _splits_alike(text: str, lines: list[str], layout: Layout) -> bool:
    """Whether NumPy's parser, where it succeeds, finds the cells that `Splitter` would."""
    if "#" in text or not lines[0].strip():
        return False
    if layout.separator == BLANK:
        return text.isascii() and '"' not in text
    if '"' not in text:
        return True
    return f'{layout.separator} "' not in text and bool(layout.splitter().split(lines[-1]))


def convert_column(cells: Sequence[str], decimal: Decimal) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's value and its `Kind`."""
    is_unusual = _NOT_PLAIN[decimal].search
    unusual: Sequence[int] = ()
    if "" in cells or is_unusual("".join(cells)):
        unusual = [place for place, cell in enumerate(cells) if not cell or is_unusual(cell)]
    plain = list(cells) if decimal == "." else [cell.replace(",", ".") for cell in cells]
    for place in unusual:
        plain[place] = "0"
    try:
        values = np.array(plain, np.float64)
    except ValueError:  # Plain characters can still spell "-" or "2024-01-31".
        values = np.full(len(cells), np.nan)
    if not _in_range(values):
        unusual = range(len(cells))
    kinds = np.full(len(cells), Kind.NUMBER, np.uint8)
    if unusual:
        read = {cell: read_cell(cell, decimal) for cell in {cells[place] for place in unusual}}
        values[unusual], kinds[unusual] = zip(
            *(read[cells[place]] for place in unusual), strict=True
        )
    return values, kinds


def _in_range(values: np.ndarray) -> bool:
    return bool((np.abs(values) < FLOAT32_LIMIT).all())
