"""Choosing between the decimal point and the decimal comma, from the first rows that tell."""

import re
from collections import Counter
from collections.abc import Sequence

from ...system.errors import InputError
from . import wording
from .blocks import blocks
from .cells import Decimal, Kind, is_text, other_mark, read_cell
from .encoding import TextFile
from .layout import Layout
from .rows import OpenQuoteError, Row

_MARKS: tuple[Decimal, ...] = (".", ",")
_ENOUGH_VOTES = 200  # Far more than a few typos could cast.
_POINT_IN_NUMBER = re.compile(r"\.[0-9]")
_COMMA_IN_NUMBER = re.compile(r",[0-9]")
_QUOTED_COMMA = re.compile(r'"[^",\n]+,[0-9]')  # Where commas separate, a number's is in quotes.


def choose_decimal(file: TextFile, layout: Layout, columns: Sequence[int]) -> Decimal:
    """The mark of most cells that can be read only one way: 1.5, 0,125 or 1.234,5.

    Every column votes, so that choosing other columns does not change a number. Only `columns`
    can make the file ambiguous.
    """
    doubtful: dict[Decimal, tuple[int, int, str]] = {}
    comma_in_number = _QUOTED_COMMA if layout.separator == "," else _COMMA_IN_NUMBER
    for block in blocks(file, layout):
        text = "".join(block.lines)
        commas = comma_in_number.search(text)
        if not commas and not _POINT_IN_NUMBER.search(text):
            continue
        if not commas and layout.separator != ";" and "." in doubtful and "," not in doubtful:
            break
        try:
            rows = [row for row in block.rows() if len(row.cells) >= layout.least_width]
        except OpenQuoteError:  # Perhaps opened in a block that was passed over.
            break
        votes = _vote(rows, set(columns), doubtful)
        if votes:
            return max(_MARKS, key=votes.__getitem__)
    # Alone, 1.234 is what any program writes, but semicolons come from where it means 1234.
    if "," not in doubtful and ("." not in doubtful or layout.separator != ";"):
        return "."
    line, index, cell = doubtful.get(",") or doubtful["."]
    raise InputError(
        f"{file.name} line {line}, column {wording.column(layout.names, index)}: "
        + either_reading(cell)
    )


def either_reading(cell: str) -> str:
    point, comma = (read_cell(cell, mark)[0] for mark in _MARKS)
    return (
        f"{wording.quote(cell.strip())} is ambiguous; use --set decimal=point if it means "
        f"{point:g}, or --set decimal=comma if it means {comma:g}"
    )


def _vote(
    rows: list[Row], wanted: set[int], doubtful: dict[Decimal, tuple[int, int, str]]
) -> Counter[Decimal]:
    votes: Counter[Decimal] = Counter()
    for index, cells in enumerate(zip(*(row.cells for row in rows), strict=False)):
        if votes.total() >= _ENOUGH_VOTES:
            break
        marked = {cell: None for cell in cells if "." in cell or "," in cell}
        if not marked or 2 * sum(map(is_text, cells[:_ENOUGH_VOTES])) > len(cells[:_ENOUGH_VOTES]):
            continue
        for cell in list(marked)[: 4 * _ENOUGH_VOTES]:
            for mark in _MARKS:
                kind = read_cell(cell, other_mark(mark))[1]
                if kind is Kind.OTHER_DECIMAL:
                    votes[mark] += 1
                elif kind is Kind.PERHAPS_GROUPED and index in wanted and mark not in doubtful:
                    doubtful[mark] = (rows[cells.index(cell)].line, index, cell)
    return votes
