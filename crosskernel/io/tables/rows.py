"""Splitting lines into rows of cells: quotes, comments and empty rows."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

BLANK = " "  # As a separator: any run of spaces and tabs.
UNSPLIT = "\x1f"  # As a separator: none, for a single column. Text does not hold this character.

# A spreadsheet's error values (#N/A, #DIV/0!, #NAME?) are cells, not comments.
_COMMENT = re.compile(r"\s*#(?!N/?A\b|NV\b|[A-Z/0]+[!?])")
_COMMENT_AFTER_NUMBER = re.compile(r"(?<=\d)[ \t]+#.*")
_BLANK_CELL = re.compile(r'"((?:[^"]|"")*)"(?!\S)|([^ \t\n]+)')
# Ruled lines and code fences, from a table that was printed or pasted.
_RULE = re.compile(r"(?=.*(?:---|===))[-=+|:,;\s]+|```\w*\s*")
# Byte-order marks, also where files were joined; zero-width spaces; the end mark of DOS.
_INVISIBLE = re.compile("[\ufeff\u200b\x1a]")


class Row(NamedTuple):
    line: int  # Where it starts, from 1.
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    @property
    def filled_width(self) -> int:
        """Cells up to the last one that holds something."""
        width = len(self.cells)
        while width and not self.cells[width - 1].strip():
            width -= 1
        return width


class OpenQuoteError(Exception):
    """A quote swallows the lines after it."""

    def __init__(self, line: int, text: str) -> None:
        self.line = line
        self.text = text


def visible(line: str) -> str:
    return _INVISIBLE.sub("", line)


def is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


@dataclass
class Splitter:
    """Counts the lines that it takes, so a file can be split a block at a time."""

    separator: str
    comments: bool = True  # Whether "#" opens a comment.
    line: int = 0  # The last one taken.
    comment_lines: int = 0

    def rows(self, lines: Sequence[str], more: Iterator[str] | None = None) -> Iterator[Row]:
        """The rows that start in `lines`. A quoted cell that outlasts them continues in `more`."""
        pending = iter(lines)
        feed = _Feed(chain(pending, more or ()))
        quoted_rows = self._parse_quotes(feed)
        for text in pending:
            self.line += 1
            start = self.line
            if not text.isascii() or "\x1a" in text:
                text = visible(text)
            if "#" in text and self.comments:
                if is_comment(text):
                    self.comment_lines += 1
                    continue
                if '"' not in text:
                    text = _COMMENT_AFTER_NUMBER.sub("", text)
            if ("---" in text or "===" in text or "```" in text) and _RULE.fullmatch(text):
                continue
            if self.separator == BLANK:
                cells = _split_at_blanks(text)
            elif '"' in text:
                feed.give(text)
                try:
                    cells = next(quoted_rows)
                    if len(feed.taken) > 1:
                        # Two stray quotes hide the rows between them; only strict parsing sees it.
                        next(self._parse_quotes(feed.taken, strict=True))
                except csv.Error:
                    raise OpenQuoteError(start, text) from None
                self.line += len(feed.taken) - 1
            else:
                cells = text.rstrip("\n").split(self.separator)
            if cells and (cells[0].strip() or "".join(cells).strip()):
                yield Row(start, cells)

    def split(self, text: str) -> list[str]:
        """One line on its own, outside the count. Empty if it holds no row."""
        try:
            row = next(Splitter(self.separator, self.comments).rows([text]), None)
        except OpenQuoteError:
            return []
        return row.cells if row else []

    def _parse_quotes(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        delimiter = UNSPLIT if self.separator == BLANK else self.separator
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


class _Feed:
    """What a csv reader reads: the line that it is given, and more while a quote is open."""

    def __init__(self, following: Iterator[str]) -> None:
        self._following = following
        self._given = ""
        self.taken: list[str] = []

    def give(self, text: str) -> None:
        self._given, self.taken = text, []

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        text, self._given = self._given or next(self._following, ""), ""
        if not text:
            raise csv.Error("the file ends inside a quote")
        self.taken.append(text)
        return text


def _split_at_blanks(text: str) -> list[str]:
    if text.isascii() and '"' not in text:
        return text.split()
    # A no-break space groups digits, and `str.split` would cut there.
    return [quoted.replace('""', '"') or bare for quoted, bare in _BLANK_CELL.findall(text)]
