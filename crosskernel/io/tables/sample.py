"""The first lines of a text file, and how they look when split at one separator."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ...system.memory import require_host_memory
from .cells import is_numeral
from .encoding import TextFile
from .rows import BLANK, OpenQuoteError, Row, Splitter, is_comment, visible

# Enough rows that titles and typos are a minority; fewer where the rows are very long.
_ENOUGH_LINES = 200
_ENOUGH_CHARS = 200_000
_FEWEST_LINES = 3
_MOST_LINES = 20_000
# A one-digit cell costs a string, a name and a place in a few lists, in each sampled line.
_BYTES_PER_LINE_CHAR = 150

_DIGIT = re.compile(r"[0-9]")
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)


@dataclass(frozen=True)
class Sample:
    file_name: str
    lines: list[str]
    skipped: int  # Lines of the file above these.
    declared_separator: str | None  # By Excel's "sep=;".
    comments: bool  # False where "#" starts every row, as with colours or ticket numbers.


@dataclass(frozen=True)
class Grid:
    """The sample, split."""

    separator: str
    rows: list[Row]
    width: int  # The commonest among rows with a number; 0 if there is none.
    typical: list[Row]  # The rows with a number and that width.
    digits: int  # In the numbers of those rows: how much of the sample this split explains.
    headed: bool  # Whether a row of that width and with no number lies above them.


def take_sample(file: TextFile, skip: int) -> Sample:
    require_host_memory(file.longest_line_chars * _BYTES_PER_LINE_CHAR, f"a line of {file.name}")
    lines: list[str] = []
    useful_lines = useful_chars = 0
    with file.open_after(skip) as stream:
        for line in stream:
            lines.append(visible(line))
            if _DIGIT.search(line) and not is_comment(lines[-1]):
                useful_lines += 1
                useful_chars += len(line)
            if useful_lines >= (_FEWEST_LINES if useful_chars > _ENOUGH_CHARS else _ENOUGH_LINES):
                break
            if len(lines) >= _MOST_LINES:
                break
    comments = useful_lines > 0 or not any(re.match(r"#\w+[,;\t]", line) for line in lines)
    if lines and (declaration := _DECLARATION.fullmatch(lines[0])):
        return Sample(file.name, lines[1:], skip + 1, declaration[1], comments)
    return Sample(file.name, lines, skip, None, comments)


def split_sample(sample: Sample, separator: str) -> Grid:
    rows = list(_rows(sample, separator))
    numerals = {row.line: list(filter(is_numeral, row.cells)) for row in rows}
    rows_by_width: Counter[int] = Counter()
    numerals_by_width: Counter[int] = Counter()
    for row in rows:
        rows_by_width[len(row.cells)] += bool(numerals[row.line])
        numerals_by_width[len(row.cells)] += len(numerals[row.line])
    wordy = {len(row.cells) for row in rows if not numerals[row.line]} - {1}
    width = max(
        +rows_by_width,
        key=lambda width: (
            width > 1 or separator == BLANK,  # Lines without the mark say nothing about it.
            rows_by_width[width],
            width in wordy,
            numerals_by_width[width],
        ),
        default=0,
    )
    fitting = [row for row in rows if len(row.cells) == width]
    typical = [row for row in fitting if numerals[row.line]]
    digits = sum(len(_DIGIT.findall("".join(numerals[row.line]))) for row in typical)
    return Grid(separator, rows, width, typical, digits, bool(typical) and fitting[0] != typical[0])


def _rows(sample: Sample, separator: str) -> Iterator[Row]:
    """The sample may end inside a quoted cell, so an open quote is not yet a fault here."""
    line = sample.skipped
    while True:
        try:
            splitter = Splitter(separator, sample.comments, line)
            yield from splitter.rows(sample.lines[line - sample.skipped :])
            return
        except OpenQuoteError as error:
            line = error.line
            yield Row(line, error.text.rstrip("\n").split(separator))
