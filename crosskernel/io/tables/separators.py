"""Choosing the separator: the one that leaves most of the sample's digits in numbers."""

import re

from ...system.errors import InputError
from . import wording
from .cells import is_numeral
from .rows import BLANK, UNSPLIT, Row
from .sample import Grid, Sample, split_sample
from .table import TableParams

_MARKS = "\t;|,"  # Ties go to the first: the comma is the likeliest to have another meaning.
_BY_NAME = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "\\t": "\t",
    "pipe": "|",
    "blank": BLANK,
    "space": BLANK,
    "whitespace": BLANK,
}
_PADDED_FRACTION = re.compile(r",0[0-9]")


def choose_grid(sample: Sample, params: TableParams) -> tuple[Grid, list[str]]:
    """The sample split at its separator, and a note if another reading is conceivable."""
    if given := params.separator or sample.declared_separator:
        grid = split_sample(sample, _named(given, sample.file_name))
        return (split_sample(sample, UNSPLIT) if _is_one_column(grid) else grid), []
    text = "".join(sample.lines)
    grids = [split_sample(sample, mark) for mark in _MARKS if mark in text]
    marked = max((g for g in grids if g.width > 1), key=lambda g: g.digits, default=None)
    blank = split_sample(sample, BLANK)
    if marked is not None:
        if marked.separator == "," and not marked.headed and _is_one_number_a_line(blank, marked):
            return _one_column_or_several(sample, marked, params)
        if blank.digits <= marked.digits or _cuts_cells(blank, marked, text):
            return marked, []
        if _is_label_and_number(blank, marked) and not params.decimal:
            raise _comma_in_doubt(sample, marked.typical[0])
    return (split_sample(sample, UNSPLIT) if _is_one_column(blank) else blank), []


def _is_one_column(grid: Grid) -> bool:
    """If so, blanks belong to its name: "body mass"."""
    return grid.separator == BLANK and grid.width == 1


def _named(given: str, file_name: str) -> str:
    separator = _BY_NAME.get(given.lower(), given)
    if len(separator) != 1 or separator.isalnum() or separator in '"\r\n\0.+-':
        raise InputError(
            f"{file_name}: {wording.quote(given)} cannot separate cells; give --set separator= "
            "one punctuation mark, or comma, semicolon, tab, pipe or blank"
        )
    return separator


def _cuts_cells(blank: Grid, marked: Grid, text: str) -> bool:
    """Whether blanks find more numbers only by cutting up text, such as "Route 66"."""
    if marked.separator == "\t":
        phrases = (c for row in marked.typical for c in row.filled if " " in c)
        return any(not all(map(is_numeral, phrase.split())) for phrase in phrases)
    quoted = set(text.split('"')[1::2])
    stray = sum(
        any(marked.separator in c and c not in quoted and not is_numeral(c) for c in row.cells)
        for row in blank.rows
    )
    return 2 * stray >= len(blank.rows) or (
        marked.headed and (blank.width == 1 or not blank.headed)
    )


def _is_label_and_number(blank: Grid, commas: Grid) -> bool:
    """Lines such as "Item 1,5", with no header to say where they divide."""
    every_row = [row.line for row in commas.typical] == [row.line for row in blank.typical]
    return commas.separator == "," and commas.width == 2 and every_row and not blank.headed


def _is_one_number_a_line(blank: Grid, commas: Grid) -> bool:
    whole = {row.line for row in blank.typical}
    return blank.width == 1 and all(row.line in whole for row in commas.typical)


def _one_column_or_several(
    sample: Sample, commas: Grid, params: TableParams
) -> tuple[Grid, list[str]]:
    """Lines such as "3,6" and "1,234,567", with no header of as many cells above them."""
    single = split_sample(sample, UNSPLIT)
    if params.decimal in ("comma", ","):
        return single, []
    uneven = len(single.typical) > len(commas.typical)
    padded = any(_PADDED_FRACTION.search(row.cells[0]) for row in single.typical)
    if single.headed and (uneven or padded):
        return single, []
    first = commas.typical[0]
    if single.headed or uneven or padded:
        raise _comma_in_doubt(sample, first)
    if commas.width > 2 or params.decimal:
        return commas, []
    return commas, [
        f"{sample.file_name}: read {wording.quote(','.join(first.cells))} as two columns; "
        "if it is one number, use --set separator=blank"
    ]


def _comma_in_doubt(sample: Sample, row: Row) -> InputError:
    return InputError(
        f"{sample.file_name} line {row.line}: in {wording.quote(','.join(row.cells))} a comma may "
        "separate cells or be part of a number; use --set separator=comma for the first, "
        "or --set separator=blank for the second"
    )
