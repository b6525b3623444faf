"""Choosing the separator: the one that leaves most of the first rows' digits in numbers."""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice

from ...system.errors import InputError
from ...system.memory import require_host_memory
from ..messages import quote
from .rows import BLANK, COMMENT, LINE, UNSPLIT, Row, Text
from .spelling import is_numeral, is_text
from .table import TableParams

_MARKS = "\t;|,"  # Ties go to the first: the comma is the likeliest to have another meaning.
_BY_NAME = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|"}
_BY_NAME |= dict.fromkeys(["blank", "space", "whitespace"], BLANK)
_DECLARATION = re.compile(r'(?i)"?sep=(.)"?[,;\t ]*\n')  # Excel's.
# Enough rows that titles and typos are a minority; fewer where the rows are very long.
_ENOUGH_LINES, _ENOUGH_CHARS, _MOST_LINES = 200, 200_000, 20_000


class Sample:
    """The first rows, split at one separator, and what a row of data looks like there."""

    def __init__(self, text: Text, separator: str, start: int, stop: int) -> None:
        self.text, self.start = replace(text, separator=separator), start
        self.rows = list(self.text.rows(start, stop, text.content.count("\n", 0, start) + 1))
        numerals = {row.line: "".join(filter(is_numeral, row.cells)) for row in self.rows}
        widths = Counter(len(row.cells) for row in self.rows if numerals[row.line])
        wordy = {len(row.cells) for row in self.rows if not numerals[row.line]} - {1}
        # Lines without the mark say nothing about it.
        self.width = max(
            widths, key=lambda w: (w > 1 or separator == BLANK, widths[w], w in wordy, w), default=0
        )
        fitting = [row for row in self.rows if len(row.cells) == self.width]
        self.typical = [row for row in fitting if numerals[row.line]]
        self.headed = bool(fitting) and not numerals[fitting[0].line]
        self.digits = sum(sum(map(str.isdecimal, numerals[row.line])) for row in self.typical)
        self.least_width = max((row.filled_width for row in self.typical), default=0)
        columns = zip(*(row.cells for row in self.typical), strict=True)
        counts = [(sum(map(is_numeral, cells)), sum(map(is_text, cells))) for cells in columns]
        self.numeric = [i for i, (numbers, words) in enumerate(counts) if numbers >= max(1, words)]
        self.wordy = [i for i, (numbers, words) in enumerate(counts) if numbers < words]

    def fits(self, row: Row) -> bool:
        """Whether it has the right number of cells, but for trailing separators."""
        return len(row.cells) >= self.least_width and row.filled_width <= self.width

    def numbers(self, row: Row) -> list[str]:
        return [row.cells[index] for index in self.numeric if index < len(row.cells)]


def take_sample(text: Text, params: TableParams, notes: list[str]) -> Sample:
    start = sum(len(line[0]) for line in islice(LINE.finditer(text.content), params.skip or 0))
    stop, useful = start, 0
    for line in islice(LINE.finditer(text.content, start), _MOST_LINES):
        stop = line.end()
        useful += bool(re.search("[0-9]", line[0])) and not COMMENT.match(line[0])
        if useful >= (3 if stop - start > _ENOUGH_CHARS else _ENOUGH_LINES):
            break
    # A one-digit cell costs a string and a place in a few lists, for each separator.
    require_host_memory(50 * (stop - start), f"a line of {text.file_name}")
    lines, given = text.content[start:stop], params.separator
    text = replace(text, comments=useful > 0 or not re.search(r"(?m)^#\w+[,;\t]", lines))
    if declared := _DECLARATION.match(lines):
        start, given = start + declared.end(), given or declared[1]
    separator = _BY_NAME.get(given.lower(), given) if given else BLANK
    if len(separator) != 1 or separator.isalnum() or separator in '"\r\n\0.+-':
        raise InputError(
            f"{text.file_name}: {quote(separator)} cannot separate cells; give --set separator= "
            "one punctuation mark, or comma, semicolon, tab, pipe or blank"
        )
    blank = plain = Sample(text, separator, start, stop)
    if separator == BLANK and blank.width == 1:  # Then blanks belong to its name: "body mass".
        plain = Sample(text, UNSPLIT, start, stop)
    splits = [Sample(text, mark, start, stop) for mark in _MARKS if mark in lines and not given]
    marked = max((s for s in splits if s.width > 1), key=lambda s: s.digits, default=None)
    if marked is None:
        return plain
    commas, first = marked.text.separator == ",", marked.typical[0]
    by_blanks, by_mark = ({row.line for row in s.typical} for s in (blank, marked))
    if commas and not marked.headed and blank.width == 1 and by_mark <= by_blanks:
        # Lines such as "3,6" and "1,234,567", with no header of as many cells above them.
        uneven = len(plain.typical) > len(marked.typical)
        single = uneven or any(re.search(",0[0-9]", row.cells[0]) for row in plain.typical)
        if params.decimal_mark == "," or (plain.headed and single):
            return plain
        if not (plain.headed or single):
            if marked.width == 2 and not params.decimal:
                notes.append(
                    f"read {quote(','.join(first.cells))} as two columns; if it is one "
                    "number, use --set separator=blank"
                )
            return marked
    elif blank.digits <= marked.digits or _cuts_cells(blank, marked, lines):
        return marked
    elif (
        params.decimal
        or blank.headed
        or not (commas and marked.width == 2 and by_mark == by_blanks)
    ):
        return plain  # What remains is lines such as "Item 1,5".
    raise InputError(
        f"{text.file_name} line {first.line}: in {quote(','.join(first.cells))} a comma may "
        "separate cells or be part of a number; use --set separator=comma for the first, "
        "or --set separator=blank for the second"
    )


def _cuts_cells(blank: Sample, marked: Sample, lines: str) -> bool:
    """Whether blanks find more numbers only by cutting up text, such as "Route 66"."""
    if (mark := marked.text.separator) == "\t":
        phrases = (cell for row in marked.typical for cell in row.filled if " " in cell)
        return any(not all(map(is_numeral, phrase.split())) for phrase in phrases)
    quoted = set(lines.split('"')[1::2])
    stray = sum(
        any(mark in c and c not in quoted and not is_numeral(c) for c in row.cells)
        for row in blank.rows
    )
    return 2 * stray >= len(blank.rows) or (
        marked.headed and (blank.width == 1 or not blank.headed)
    )
