"""Counting each column's kinds of cell over the whole file, and naming the first bad one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from . import wording
from .cells import GAPS, NUMERALS, Decimal, Kind, is_text
from .decimals import either_reading
from .rows import Row


class Flaw(NamedTuple):
    line: int
    column: int
    kind: Kind
    cell: str
    among_names: bool  # Whether its row is all words, as a header is.


class Census:
    def __init__(self, width: int) -> None:
        self._counts = np.zeros((len(Kind), width), np.int64)
        self._fractional = np.zeros(width, bool)
        self._first: dict[tuple[int, Kind], Flaw] = {}

    def add_plain(self, values: np.ndarray, text_columns: Sequence[int]) -> None:
        """As `convert_plain` gives them. A text column is never kept, so has no flaw to record."""
        self._counts[Kind.NUMBER] += len(values)
        self._fractional |= (np.rint(values) != values).any(axis=0)
        for column in text_columns:
            self._counts[Kind.NUMBER, column] -= len(values)
            self._counts[:, column] += np.bincount(values[:, column].astype(int), None, len(Kind))

    def add(
        self, rows: Sequence[Row], columns: np.ndarray, values: np.ndarray, kinds: np.ndarray
    ) -> None:
        self._fractional[columns] |= (np.abs(np.rint(values) - values) > 0).any(axis=0)
        for kind in Kind:
            found = kinds == kind
            counts = found.sum(axis=0)
            if kind not in (Kind.NUMBER, Kind.GROUPED):
                for place in np.flatnonzero((counts > 0) & (self._counts[kind, columns] == 0)):
                    row, column = rows[int(found[:, place].argmax())], int(columns[place])
                    words = kind is Kind.TEXT and all(map(is_text, filter(None, row.cells)))
                    self._first[column, kind] = Flaw(
                        row.line, column, kind, row.cells[column], words
                    )
            self._counts[kind, columns] += counts

    def numeric(self) -> np.ndarray:
        """By column: at least as many numbers as words. Gaps count for neither side."""
        numerals, words = self._counts[list(NUMERALS)].sum(axis=0), self._counts[Kind.TEXT]
        only_nan = (self._counts[Kind.NOT_FINITE] > 0) & (words == 0)
        return (numerals >= np.maximum(words, 1)) | only_nan

    def has_text(self) -> np.ndarray:
        return self._counts[Kind.TEXT] > 0

    def first_flaw(self, columns: Sequence[int], *, allow_gaps: bool, sure: bool) -> Flaw | None:
        """`sure` says that the user named the decimal mark, so 1,234 has one reading."""
        wanted = set(columns)
        flaws = (
            flaw
            for flaw in self._first.values()
            if flaw.column in wanted
            and not (allow_gaps and flaw.kind in GAPS)
            and (flaw.kind is not Kind.PERHAPS_GROUPED or (not sure and self._in_doubt(flaw)))
        )
        return min(flaws, default=None)

    def first_grouped(self, columns: Sequence[int]) -> Flaw | None:
        """The first cell such as 1,234, whose reading rests on the file's other cells."""
        keys = ((column, Kind.PERHAPS_GROUPED) for column in columns)
        return min((self._first[key] for key in keys if key in self._first), default=None)

    def _in_doubt(self, flaw: Flaw) -> bool:
        # Among 3.6 and 1.8, with no 1,234.5 to show that thousands are marked, 3,333 is a slip.
        return bool(self._fractional[flaw.column] and not self._counts[Kind.GROUPED, flaw.column])


def describe(flaw: Flaw, decimal: Decimal) -> str:
    """What is wrong with the cell, and what to do."""
    cell = wording.quote(flaw.cell.strip())
    match flaw.kind:
        case Kind.EMPTY:
            return f"empty cell; {wording.DROP_HINT}"
        case Kind.MISSING:
            return f"{cell} marks a missing value; {wording.DROP_HINT}"
        case Kind.NOT_FINITE:
            return f"{cell} is not a finite number; {wording.DROP_HINT}"
        case Kind.TOO_LARGE:
            return f"{cell} {wording.TOO_LARGE}"
        case Kind.PERHAPS_GROUPED:
            return either_reading(flaw.cell)
        case Kind.PERCENTAGE:
            return (
                f"{cell} is a percentage, which has two scales; "
                "save it as a plain number, or leave the column out with --set columns="
            )
        case Kind.OTHER_DECIMAL:
            used, other = ("point", "comma") if decimal == "." else ("comma", "point")
            return (
                f"{cell} is not a number with a decimal {used}, as the file is being read; "
                f"correct it, or use --set decimal={other}"
            )
    if flaw.among_names:
        return (
            f"{cell} is not a number; correct it, "
            f"or use --set skip={flaw.line - 1} if this row is the header"
        )
    return f"{cell} is not a number; correct it, or leave the column out with --set columns="
