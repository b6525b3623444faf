"""Splitting a file into cells, before anything is known of what its rows and columns mean."""

import csv
import itertools
import re
import unicodedata
from array import array
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crosskernel.kit import InputError, counted, quote

BLANK = " "
SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "blank": BLANK}
_INVISIBLE = re.compile("[\ufeff\u200b\x1a]")  # Byte order marks, and the end of a DOS file.
_SURE_COMMENT = re.compile(r"(#+|%+|//+)(\s|$)|@(ITEM=|CONVERTED_)|sep=.$|```")
_COMMENT_MARKS = ("#", "%", "@", "//")
_CELL_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")  # A spreadsheet's, such as #REF!.
_QUOTED = re.compile(r'"[^"\n]*"')
_LIST = re.compile(r"""[\[{]((?:['"].*['"]|[\d, ]*))[\]}]""")  # As Python prints one, or JSON.
_PADDING = ("NA", "NaN", "nan", "None", "NULL", "null", "<NA>", "#N/A")


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells that are not empty, in reading order. Equal cells share a code."""

    source: str
    words: list[str]  # By code.
    codes: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    lines: np.ndarray  # By row: its line in the file, from 1.
    widths: np.ndarray  # By row: its cells, the empty ones too.

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def width(self) -> int:
        return int(self.columns.max(initial=-1)) + 1

    @property
    def is_rectangle(self) -> bool:
        return len(self) > 0 and int(self.widths.min()) >= self.width

    def only(self, kept: np.ndarray) -> "Cells":
        """The same rows, with some of their cells."""
        return replace(
            self, codes=self.codes[kept], rows=self.rows[kept], columns=self.columns[kept]
        )

    def below(self, count: int) -> "Cells":
        rest = self.only(self.rows >= count)
        return replace(
            rest, rows=rest.rows - count, lines=self.lines[count:], widths=self.widths[count:]
        )

    def row(self, index: int) -> list[str]:
        cells, own = [""] * self.width, self.rows == index
        for column, code in zip(self.columns[own], self.codes[own], strict=True):
            cells[column] = self.words[code]
        return cells

    def column(self, index: int) -> np.ndarray:
        return self.codes[self.columns == index]

    def matching(self, pattern: str) -> np.ndarray:
        """By code: whether the whole word matches, in either case."""
        matches = map(re.compile(pattern, re.IGNORECASE).fullmatch, self.words)
        return np.fromiter(map(bool, matches), bool, len(self.words))


def cells_of(text: str, source: str, separator: str | None, skip: int, notes: list[str]) -> Cells:
    lines = _INVISIBLE.sub("", text).split("\n")
    lines[:skip] = [""] * min(skip, len(lines))
    _erase_comments(lines, source, notes)
    if separator is None:
        separator = _detect_separator(lines, source, notes)
    elif separator not in SEPARATORS and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(
            f"--set separator={separator}: expected one character, or {', '.join(SEPARATORS)}"
        )
    return split(lines, source, SEPARATORS.get(separator, separator))


def split(lines: list[str], source: str, separator: str) -> Cells:
    numbers: dict[str, int] = defaultdict(itertools.count().__next__)
    found, counts = array("i"), array("i")
    for number, line in enumerate(lines, 1):
        try:
            cells = _split_line(line, separator)
        except csv.Error:
            raise InputError(
                f"{source} line {number}: a quoted item must end with its quote, on the same "
                f"line, in {quote(line.strip())}; double any quote inside it"
            ) from None
        found.extend(map(numbers.__getitem__, cells))
        counts.append(len(cells))
    widths = np.array(counts)
    rows = np.arange(len(widths), dtype=np.int32).repeat(widths)
    columns = (np.arange(len(rows)) - (np.cumsum(widths) - widths)[rows]).astype(np.int32)
    words = [unicodedata.normalize("NFC", " ".join(word.split())) for word in numbers]
    every_line = np.arange(1, len(lines) + 1)
    raw = _respelled(
        Cells(source, words, np.array(found), rows, columns, every_line, widths), words
    )
    if raw.is_rectangle and separator != BLANK:
        # pandas and R fill a short row with NaN, which also turns a column's 3 into 3.0.
        words = ["" if w in _PADDING else re.sub(r"^(\d+)\.0$", r"\1", w) for w in raw.words]
        return _respelled(raw, words)
    return raw


def _respelled(cells: Cells, spellings: list[str]) -> Cells:
    """Words that are now equal share a code, and empty cells and rows are dropped."""
    numbers = {word: code for code, word in enumerate(dict.fromkeys(["", *spellings]))}
    codes = np.array([numbers[word] for word in spellings], np.int32)[cells.codes]
    cells = replace(cells, words=list(numbers), codes=codes).only(codes > 0)
    used = np.bincount(cells.rows, minlength=len(cells)) > 0
    rows = (np.cumsum(used, dtype=np.int32) - 1)[cells.rows]
    return replace(cells, rows=rows, lines=cells.lines[used], widths=cells.widths[used])


def _split_line(line: str, separator: str) -> list[str]:
    if listed := _LIST.fullmatch(line):
        line = re.sub(r"(?<!\w)'|'(?!\w)", '"', listed[1])
    if '"' not in line:
        return line.split() if separator == BLANK else line.split(separator)
    line = " ".join(line.split()) if separator == BLANK else line.strip(" ")
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))


def _erase_comments(lines: list[str], source: str, notes: list[str]) -> None:
    """A mark is part of a name, as in a hashtag, if items further along a line have it too."""
    starts = {i: line.lstrip() for i, line in enumerate(lines)}
    marked = {
        i: line for i, line in starts.items() if line.startswith((*_COMMENT_MARKS, "sep=", "```"))
    }
    marked = {i: line for i, line in marked.items() if not _CELL_ERROR.match(line)}
    if not marked:
        return
    if any(line.strip().lower() == "@data" for line in marked.values()):
        raise InputError(f"{source}: an ARFF file; save it as CSV, with a column for each item")
    sure = {i for i, line in marked.items() if _SURE_COMMENT.match(line)}
    text = "\n".join(line for i, line in starts.items() if i not in sure)
    marks = tuple(m for m in _COMMENT_MARKS if not re.search(rf'[ \t,;|"]{m}\w', text))
    comments = sure | {i for i, line in marked.items() if line.startswith(marks)}
    for index in comments:
        lines[index] = ""
    if comments:
        first = "the first is " * (len(comments) > 1) + f"line {min(comments) + 1}"
        notes.append(f"{source}: ignored {counted(len(comments), 'comment line')} ({first})")


def _detect_separator(lines: list[str], source: str, notes: list[str]) -> str:
    """The mark that is on far more lines than any other, or else blanks."""
    bare = [_QUOTED.sub('"', line) if '"' in line else line for line in lines if line.strip()]
    text = "\n".join(bare)
    # A tab that only follows another mark is there for looks.
    names = ("comma", "semicolon", "pipe") + ("tab",) * bool(re.search(r"[^\s,;|] *\t", text))
    spread = {
        name: sum(SEPARATORS[name] in line for line in bare)
        for name in names
        if SEPARATORS[name] in text
    }
    if not spread or (list(spread) == ["tab"] and _tabs_are_blanks(bare, text)):
        return "blank"
    even = [name for name in spread if len({line.count(SEPARATORS[name]) for line in bare}) == 1]
    first, *others = sorted(spread, key=lambda name: (name not in even, -spread[name]))
    if 2 * spread.get("tab", 0) >= spread[first]:  # No name holds a tab.
        first, others = "tab", [name for name in spread if name != "tab"]
        rivals = []
    else:
        rivals = [name for name in others if 2 * spread[name] > spread[first] and even != [first]]
    if _blanks_separate(bare, SEPARATORS[first], spread[first]):
        rivals.append("blank")
    if rivals:
        raise InputError(
            f"{source}: either {first}s or {rivals[0]}s could separate its items; use "
            f"--set separator={first} or separator={rivals[0]}"
        )
    notes.extend(
        f"{source}: split at {first}s, but it also has {name}s; if they separate the items, "
        f"use --set separator={name}"
        for name in others
    )
    return first


def _tabs_are_blanks(lines: list[str], text: str) -> bool:
    """Whether blanks plainly separate too: between numbers or quoted names, or several in a row."""
    if (BLANK in text and re.fullmatch(r"[\d\s]*", text)) or '" "' in re.sub(" +", BLANK, text):
        return True
    return bool(re.search(r"\S  +\S", text)) and _blanks_separate(lines, "\t", len(lines))


def _blanks_separate(lines: list[str], mark: str, marked_lines: int) -> bool:
    """Whether the mark is a rarity, or the names with blanks are mostly lists of other names."""
    if 10 * marked_lines < sum(BLANK in line.strip() for line in lines):
        return True
    cells = {cell.strip() for line in lines[:10_000] for cell in line.split(mark)}
    lists = [cells.issuperset(cell.split()) for cell in cells if BLANK in cell]
    return mark == "\t" and 2 * sum(lists) > len(lists)
