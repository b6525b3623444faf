"""Where a text table starts and ends: titles, the header, the index column and footers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...system.errors import InputError
from . import wording
from .cells import is_numeral, is_text
from .columns import numbered
from .encoding import TextFile
from .header import Shape, find_header
from .rows import BLANK, Row, Splitter
from .sample import Grid, Sample

_INDEX_NAMES = ("", "Unnamed: 0")  # As R and pandas write it, and as pandas writes it back.
_SUMMARY = re.compile(r"(?:(?:grand )?totals?|sum):?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    separator: str
    comments: bool
    first_line: int  # Of the rows of data.
    last_line: int
    names: tuple[str, ...]
    least_width: int  # A row may lack the cells after these: they are trailing separators.
    header: list[str]  # Its filled cells, if words, to know it by where files were joined.
    numeric: tuple[int, ...]  # As far as the sample shows.
    indexed: bool  # Whether the first column only numbers the rows.
    notes: tuple[str, ...]

    @property
    def width(self) -> int:
        return len(self.names)

    def splitter(self) -> Splitter:
        return Splitter(self.separator, self.comments, self.first_line - 1)


def find_layout(file: TextFile, sample: Sample, grid: Grid, has_header: bool | None) -> Layout:
    if not grid.typical:
        raise InputError(_no_numbers(sample, grid))
    shape = _shape(grid)
    head = find_header(sample, grid, shape, has_header)
    cells = [" ".join(cell.split()) for cell in head.names[: grid.width]]
    cells += [""] * (grid.width - len(cells))
    last_line, footer = _find_end(file, Splitter(grid.separator, sample.comments), shape)
    body = [row for row in grid.typical if head.first_line <= row.line <= last_line]
    return Layout(
        separator=grid.separator,
        comments=sample.comments,
        first_line=head.first_line,
        last_line=last_line,
        names=tuple(a or b for a, b in zip(cells, numbered(grid.width), strict=True)),
        least_width=max(shape.least_width, Row(0, cells).filled_width),
        header=[] if any(map(is_numeral, head.names)) else Row(0, head.names).filled,
        numeric=shape.numeric,
        indexed=(
            any(cells[1:])
            and cells[0] in _INDEX_NAMES
            and all(row.cells[0].strip().isdecimal() for row in body)
        ),
        notes=(
            *_skipped(file.name, "title", head.titles),
            *_skipped(file.name, "footer", footer),
        ),
    )


def _shape(grid: Grid) -> Shape:
    numeric = []
    for index, cells in enumerate(zip(*(row.cells for row in grid.typical), strict=True)):
        others = [cell for cell in cells if not is_numeral(cell)]
        if len(cells) - len(others) >= max(1, sum(map(is_text, others))):
            numeric.append(index)
    least_width = max(row.filled_width for row in grid.typical)
    return Shape(grid.separator, grid.width, least_width, tuple(numeric))


def _find_end(file: TextFile, splitter: Splitter, shape: Shape) -> tuple[int, list[Row]]:
    """The last line of data, and the remarks and totals below it."""
    footer: list[Row] = []
    for line, text in zip(range(file.lines, 0, -1), reversed(file.tail), strict=False):
        if text.count('"') % 2:  # The end of a cell of several lines.
            break
        row = Row(line, splitter.split(text))
        if not row.cells:
            continue
        if not _is_footer(row, shape):
            break
        footer.insert(0, row)
    return (footer[0].line - 1 if footer else file.lines), footer


def _is_footer(row: Row, shape: Shape) -> bool:
    if _SUMMARY.fullmatch(row.filled[0]):
        return True
    # A lone word may be a row that was cut short; a remark is a phrase.
    words = " ".join(row.filled).split()
    if len(words) < (2 if shape.least_width > 1 else 3) or not is_text(words[0]):
        return False
    if shape.separator == BLANK:
        return shape.is_remark(row) and not shape.is_data(row)
    return len(row.filled) == 1


def _skipped(file_name: str, kind: str, rows: Sequence[Row]) -> list[str]:
    # Their text stays out of the note: an export's title often holds a path or a person's name.
    if not rows:
        return []
    lines = wording.listing([str(row.line) for row in rows])
    plural = "s" if len(rows) > 1 else ""
    return [f"{file_name}: skipped the {kind} row{plural} on line{plural} {lines}"]


def _no_numbers(sample: Sample, grid: Grid) -> str:
    if not grid.rows:
        after = f" after line {sample.skipped}" if sample.skipped else ""
        return f"{sample.file_name}: the file is empty{after}, but for blanks and comments"
    row = grid.rows[min(1, len(grid.rows) - 1)]
    text = wording.quote(grid.separator.join(row.cells))
    if len(grid.rows) == 1:
        return f"{sample.file_name} line {row.line}: {text} is the only row, and holds no numbers"
    return (
        f"{sample.file_name}: found no column of numbers; line {row.line} is {text}; "
        "if it holds some, name the mark between them with --set separator="
    )
