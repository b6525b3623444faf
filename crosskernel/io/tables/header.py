"""Telling the header from titles above it and from the first row of data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...system.errors import InputError
from . import wording
from .cells import is_near_number, is_numeral, is_text
from .rows import BLANK, Row, Splitter, is_comment
from .sample import Grid, Sample

_INTEGER = re.compile(r" *[-+]?[0-9]{1,18} *")
_UNIT = re.compile(r"[(\[].*[)\]]")
_YEARS = range(1800, 2200)


@dataclass(frozen=True)
class Shape:
    """What a row of data looks like."""

    separator: str
    width: int
    least_width: int  # Without trailing separators.
    numeric: tuple[int, ...]

    def fits(self, row: Row) -> bool:
        return len(row.cells) >= self.least_width and row.filled_width <= self.width

    def numeric_cells(self, row: Row) -> list[str]:
        return [row.cells[index] for index in self.numeric if index < len(row.cells)]

    def is_data(self, row: Row) -> bool:
        cells = self.numeric_cells(row)
        return self.fits(row) and any(map(is_numeral, cells)) and not any(map(is_text, cells))

    def is_header(self, row: Row) -> bool:
        cells = self.numeric_cells(row)
        if not self.fits(row) or any(map(is_numeral, cells)) or not any(map(is_text, cells)):
            return False
        if len(cells) == 1 and is_near_number(cells[0]):
            return False
        # One filled cell is a title padded with separators, unless it is the last column's name.
        return len(row.filled) > 1 or row.filled_width >= self.least_width

    def is_remark(self, row: Row) -> bool:
        """Whether the row is a phrase rather than cells."""
        if self.separator == BLANK:
            numerals = sum(map(is_numeral, row.cells))
            return numerals < min(sum(map(is_text, row.cells)), len(self.numeric))
        first = row.filled[0]
        return len(row.filled) == 1 and is_text(first) and not is_near_number(first)


@dataclass(frozen=True)
class Head:
    names: list[str]  # Empty if there is no header.
    first_line: int  # Of the data.
    titles: Sequence[Row]


def find_header(sample: Sample, grid: Grid, shape: Shape, has_header: bool | None) -> Head:
    rows = grid.rows
    data = next((i for i, row in enumerate(rows) if shape.is_data(row)), None)
    data = rows.index(grid.typical[0]) if data is None else data
    if has_header is not False and (head := _named_above(sample, rows, data, shape)):
        return head

    # Whatever stands above the data and is not plainly a title is a header or a faulty row.
    first = next((i for i in range(data) if not _is_title(rows[i], shape)), data)
    row = rows[first]
    if has_header is False:
        return Head([], row.line, rows[:first])
    if first == data and (head := _named_unevenly(sample, grid, first, shape, has_header)):
        return head
    if names := _names_in_comment(sample, row.line, shape):
        return Head(names, row.line, rows[:first])
    if first + 1 == data and _is_header_over_row_names(row, grid, shape, has_header):
        return Head(["", *row.cells], rows[data].line, rows[:first])
    if shape.fits(row) and (has_header or _is_pandas_numbering(row, rows[first + 1 :])):
        return Head(row.cells, _line_after(rows, first), rows[:first])
    if first < data or _may_be_labels(row, rows[first + 1 :], shape):
        _refuse_if_in_doubt(sample.file_name, row, shape)
    return Head([], row.line, rows[:first])


def _named_above(sample: Sample, rows: list[Row], data: int, shape: Shape) -> Head | None:
    """The nearest row of names above the data, if any."""
    at = next((i for i in reversed(range(data)) if shape.is_header(rows[i])), None)
    if at is None:
        return None
    row = rows[at]
    if at and shape.is_header(above := rows[at - 1]) and above.line + 1 == row.line:
        if all(map(_UNIT.fullmatch, row.filled)) or len(set(row.filled)) < len(set(above.filled)):
            return Head(above.cells, _line_after(rows, at), [*rows[: at - 1], row])
        # With one numeric column, the lower row may as well be data with a word in it.
        if len(shape.numeric) == 1:
            return Head(above.cells, row.line, rows[: at - 1])
    # In blank-separated text a title can have as many words as there are columns, by chance.
    if (
        shape.separator == BLANK
        and at + 1 < data
        and all(_is_title(below, shape) for below in rows[at + 1 : data])
    ):
        return Head([], rows[data].line, rows[:data])
    return Head(row.cells, _line_after(rows, at), rows[:at])


def _named_unevenly(
    sample: Sample, grid: Grid, data: int, shape: Shape, has_header: bool | None
) -> Head | None:
    """A header with more or fewer words than there are columns, which passed for a title."""
    if not data:
        return None
    row, titles, first_line = grid.rows[data - 1], grid.rows[: data - 1], grid.rows[data].line
    text = sample.lines[row.line - sample.skipped - 1]
    if (
        shape.separator == BLANK
        and len(spaced := re.split(r"\s\s+|\t", text.strip())) == shape.width
    ):
        return Head(spaced, first_line, titles)
    if not _lacks_index_name(row, shape) or row.line + 1 != first_line:
        return None
    if has_header or text[0] in '" ':  # R quotes its names, and pandas indents them.
        return Head(["", *row.cells], first_line, titles)
    if _counts_rows(grid):
        raise InputError(
            f"{sample.file_name} line {row.line}: {wording.quote(text.strip())} may be a title, or "
            "a header with no name for the row numbers; use --set header=true if it is the "
            f"header, or --set skip={row.line} if it is a title"
        )
    return None


def _names_in_comment(sample: Sample, data_line: int, shape: Shape) -> list[str]:
    """Names in the comment just above the data, where numpy.savetxt puts them."""
    above = [line for line in sample.lines[: data_line - sample.skipped - 1] if line.strip()]
    if not above or not is_comment(above[-1]):
        return []
    for separator in (shape.separator, ",", BLANK):
        row = Row(0, Splitter(separator, comments=False).split(above[-1].lstrip("# \t")))
        if row.cells and shape.is_header(row):
            return row.cells
    return []


def _is_title(row: Row, shape: Shape) -> bool:
    if shape.separator == BLANK and shape.fits(row):
        return False
    return shape.is_remark(row) and shape.least_width > 1


def _line_after(rows: list[Row], index: int) -> int:
    return rows[index].line + 1 + sum(cell.count("\n") for cell in rows[index].cells)


def _lacks_index_name(row: Row, shape: Shape) -> bool:
    return row.filled_width == shape.least_width - 1 and len(row.cells) < shape.width


def _is_run(cells: Sequence[str]) -> bool:
    """Whether these are two or more integers, each one more than the last."""
    return (
        len(cells) > 1
        and all(map(_INTEGER.fullmatch, cells))
        and all(int(cell) == int(cells[0]) + step for step, cell in enumerate(cells))
    )


def _is_header_over_row_names(row: Row, grid: Grid, shape: Shape, has_header: bool | None) -> bool:
    """R's write.table leaves its first column out of the header."""
    if not _lacks_index_name(row, shape):
        return False
    return bool(has_header) or (
        not any(map(is_numeral, row.cells)) and (0 not in shape.numeric or _counts_rows(grid))
    )


def _counts_rows(grid: Grid) -> bool:
    labels = [row.cells[0] for row in grid.typical]
    return _is_run(labels) and int(labels[0]) in (0, 1)


def _is_pandas_numbering(row: Row, below: Sequence[Row]) -> bool:
    """The header of a DataFrame whose columns have no names: ",0,1,2"."""
    numbering = row.cells == ["", *map(str, range(len(row.cells) - 1))]
    return numbering and (len(row.cells) > 2 or _is_run([r.cells[0] for r in below]))


def _may_be_labels(row: Row, below: Sequence[Row], shape: Shape) -> bool:
    """Whether a first row of numbers counts columns or years, unlike the rows below it."""
    cells = shape.numeric_cells(row)
    if not below or not _is_run(cells) or _is_run(shape.numeric_cells(below[0])):
        return False
    if int(cells[0]) in _YEARS:
        return True
    fractions = not any(all(map(_INTEGER.fullmatch, shape.numeric_cells(r))) for r in below)
    return int(cells[0]) == 0 and (len(cells) > 3 or (fractions and len(below) > 4))


def _refuse_if_in_doubt(file_name: str, row: Row, shape: Shape) -> None:
    place, text = f"{file_name} line {row.line}", wording.quote(shape.separator.join(row.cells))
    if not shape.fits(row):
        unnamed = ", or --set header=true if it is a header that leaves out the row numbers"
        raise InputError(
            f"{place}: {text} has {wording.count(len(row.cells), 'cell')}, and the rows below it "
            f"have {shape.least_width}; correct it, or use --set skip={row.line} if it is a title"
            + (unnamed if _lacks_index_name(row, shape) and is_text(row.cells[0]) else "")
        )
    cells = shape.numeric_cells(row)
    if word := next(filter(is_text, cells), None):
        raise InputError(
            f"{place}, column {row.cells.index(word) + 1}: {wording.quote(word.strip())} is not a "
            "number; correct it, or use --set header=true if this row names the columns"
        )
    if any(map(is_numeral, cells)):
        raise InputError(
            f"{place}: {text} may name the columns or be the first row; "
            "use --set header=true or --set header=false"
        )
