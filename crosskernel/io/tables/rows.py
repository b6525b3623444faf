"""Which lines of a text are rows: all but comments, ruled lines and empty ones."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...system.errors import InputError
from ..messages import quote

BLANK = " "  # As a separator: any run of spaces and tabs.
UNSPLIT = "\x1f"  # As a separator: none, for a single column. Text does not hold this character.
LINE = re.compile(r".*\n")
# A spreadsheet's error values (#N/A, #DIV/0!, #NAME?) are cells, not comments.
COMMENT = re.compile(r"^[^\S\n]*#(?!N/?A\b|NV\b|[A-Z/0]+[!?])", re.MULTILINE)
_COMMENT_AFTER_NUMBER = re.compile(r"(?<=\d)[ \t]+#.*")
_BLANK_CELL = re.compile(r'"((?:[^"]|"")*)"(?!\S)|([^ \t\n]+)')  # A no-break space groups digits.
_COUNTED_CHARS = 1 << 17  # At a time, so that the copies stay in cache.
_RULE = re.compile(r"(?=.*(?:---|===))[-=+|:,;\s]+|```\w*\s*")


def count_lines(text: str) -> int:
    """`text.count("\\n")`, in a fifth of its time."""
    parts = (text[at : at + _COUNTED_CHARS].encode() for at in range(0, len(text), _COUNTED_CHARS))
    return sum(int(np.count_nonzero(np.frombuffer(part, np.uint8) == ord("\n"))) for part in parts)


class Row(NamedTuple):
    line: int  # Where it starts, from 1.
    cells: list[str]
    start: int = 0  # In the text.
    end: int = 0

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    @property
    def filled_width(self) -> int:
        """Cells up to the last one that holds something."""
        return next((i for i in range(len(self.cells), 0, -1) if self.cells[i - 1].strip()), 0)


@dataclass(frozen=True)
class Text:
    file_name: str
    content: str  # Ends with a line break.
    separator: str = BLANK
    comments: bool = True  # False where "#" starts every row, as with colours or ticket numbers.

    def rows(self, start: int, stop: int, line: int, strict: bool = False) -> Iterator[Row]:
        """The rows that start between two offsets. `line` is the number of the first line."""
        end = start
        for number, found in enumerate(LINE.finditer(self.content, start, stop), line):
            text, start = found[0], found.start()
            if start < end or (text[0] in "-=+|:,; \t`" and _RULE.fullmatch(text)):
                continue
            end = found.end()
            if "#" in text and self.comments:
                if COMMENT.match(text):
                    continue
                text = text if '"' in text else _COMMENT_AFTER_NUMBER.sub("", text)
            if '"' not in text and self.separator != BLANK:
                cells = text[:-1].split(self.separator)
            elif '"' not in text and text.isascii():
                cells = text.split()
            elif self.separator == BLANK:
                cells = [a.replace('""', '"') or b for a, b in _BLANK_CELL.findall(text)]
            else:
                try:
                    cells, end = self._quoted(text, start)
                except csv.Error:
                    if strict:
                        raise InputError(
                            f"{self.file_name} line {number}: a quote in {quote(text.strip())} "
                            "is not closed where its cell ends; close it or remove it"
                        ) from None
                    cells = text[:-1].split(self.separator)
            if "".join(cells).strip():
                yield Row(number, cells, start, end)

    def refusal(self, row: Row, cause: str) -> InputError:
        shown = quote(self.content[row.start : row.end].strip())
        return InputError(f"{self.file_name} line {row.line}: {shown} {cause}")

    def _quoted(self, text: str, start: int) -> tuple[list[str], int]:
        """The cells of a row with quotes, and where it ends: a cell may span lines."""
        reader = csv.reader([text, "\n"], delimiter=self.separator, skipinitialspace=True)
        cells = next(reader)
        if reader.line_num == 1:
            return cells, start + len(text)
        # Two stray quotes would hide the rows between them. Only strict parsing sees that.
        lines = ((last := found)[0] for found in LINE.finditer(self.content, start))
        return next(csv.reader(lines, reader.dialect, strict=True)), last.end()
