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
_INVISIBLE = "\ufeff\u200b\x1a"  # Byte order marks, and the end of a DOS file.
_SURE_COMMENT = re.compile(r"(#+|%+|//+)(\s|$)|@(ITEM=|CONVERTED_)|sep=.$|```")
_REMARK = re.compile(r"[ \t]+# [^\W\d].*")  # Not a hashtag, nor "bolt # 5".
_COMMENT_MARKS = ("#", "%", "@", "//")
_MARKS = (*_COMMENT_MARKS, "sep=", "```")
_CELL_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")  # A spreadsheet's, such as #REF!.
_QUOTED = re.compile(r'"[^"\n]*"')
# As Python prints a list, a set or a tuple, or JSON an array; or {tea,jam}, as R's arules does.
_LIST = re.compile(r"""(?:[\[{(](['"].*['"],?|[\d, ]*)[\]})]|\{([^{}:]*)\}),?""")
_TAB_AFTER_NAME = re.compile(r"[^\s,;|] *\t")
_BLOCK_LINES = 512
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

    def only(self, kept: np.ndarray | slice) -> "Cells":
        """The same rows, with some of their cells."""
        if isinstance(kept, np.ndarray) and kept.all():
            return self
        return replace(
            self, codes=self.codes[kept], rows=self.rows[kept], columns=self.columns[kept]
        )

    def below(self, count: int) -> "Cells":
        rest = self.only(slice(np.searchsorted(self.rows, np.int32(count)), None))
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


def tally(numbers: np.ndarray, size: int) -> np.ndarray:
    """As `np.bincount`, which would first copy them all to 64 bits."""
    counts = np.zeros(size, np.intp)
    np.add.at(counts, numbers, 1)
    return counts


def lines_of(
    text: str, source: str, separator: str | None, skip: int, notes: list[str]
) -> tuple[list[str], str]:
    """The lines, with comments blanked out, and the mark that separates their cells."""
    for invisible in _INVISIBLE:
        text = text.replace(invisible, "")
    lines = text.split("\n")
    lines[:skip] = [""] * min(skip, len(lines))
    if any(mark[0] in text and mark in text for mark in _MARKS):
        _erase_comments(lines, source, notes)
    if separator is None:
        separator = _detect_separator(text, lines, source, notes)
    elif separator not in SEPARATORS and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(
            f"--set separator={separator}: expected one character, or {', '.join(SEPARATORS)}"
        )
    return lines, SEPARATORS.get(separator, separator)


def split(lines: list[str], source: str, separator: str) -> Cells:
    """Empties `lines`, which take more memory than their cells do."""
    numbers: dict[str, int] = defaultdict(itertools.count().__next__)
    found, counts = array("i"), array("i")
    for first in range(0, len(lines), _BLOCK_LINES):
        block = _split_lines(lines[first : first + _BLOCK_LINES], first + 1, source, separator)
        found.fromlist(list(map(numbers.__getitem__, itertools.chain.from_iterable(block))))
        counts.fromlist(list(map(len, block)))
    every_line = np.arange(1, len(lines) + 1, dtype=np.int32)
    lines.clear()
    widths = np.asarray(counts)
    rows = np.arange(len(widths), dtype=np.int32).repeat(widths)
    columns = np.arange(len(rows), dtype=np.int32)
    columns -= (np.cumsum(widths, dtype=np.int32) - widths).repeat(widths)
    words = [unicodedata.normalize("NFC", " ".join(word.split())) for word in numbers]
    raw = _respelled(
        Cells(source, words, np.asarray(found), rows, columns, every_line, widths), words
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
    used = np.zeros(len(cells), bool)
    used[cells.rows] = True
    renumbered = np.cumsum(used, dtype=np.int32) - 1
    rows = cells.rows if used[:-1].all() else renumbered[cells.rows]
    return replace(cells, rows=rows, lines=cells.lines[used], widths=cells.widths[used])


def _split_lines(lines: list[str], first: int, source: str, separator: str) -> list[list[str]]:
    text = "\n".join(["", *lines])
    if not any(mark in text for mark in ('"', "\n[", "\n{", "\n(")):
        return [line.split(None if separator == BLANK else separator) for line in lines]
    rows = []
    for number, line in enumerate(lines, first):
        try:
            rows.append(_split_line(line, separator))
        except csv.Error:
            raise InputError(
                f"{source} line {number}: a quoted item must end with its quote, on the same "
                f"line, in {quote(line.strip())}; double any quote inside it"
            ) from None
    return rows


def _split_line(line: str, separator: str) -> list[str]:
    if listed := _LIST.fullmatch(line):
        line = re.sub(r"(?<!\w)'|'(?!\w)", '"', listed[1] or listed[2] or "")
    if '"' not in line:
        return line.split() if separator == BLANK else line.split(separator)
    line = " ".join(line.split()) if separator == BLANK else line.strip(" ")
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))


def _erase_comments(lines: list[str], source: str, notes: list[str]) -> None:
    """A mark is part of a name, as in a hashtag, if items further along a line have it too."""
    remarked = [
        i
        for i, line in enumerate(lines)
        if "#" in line and '"' not in line and _REMARK.search(line.lstrip())
    ]
    for index in remarked:
        lines[index] = _REMARK.sub("", lines[index])
    if remarked:
        first = "the first is " * (len(remarked) > 1) + f"line {remarked[0] + 1}"
        notes.append(f"{source}: ignored the comment on {counted(len(remarked), 'line')} ({first})")
    marked = {i: line.lstrip() for i, line in enumerate(lines) if line.lstrip().startswith(_MARKS)}
    marked = {i: line for i, line in marked.items() if not _CELL_ERROR.match(line)}
    if not marked:
        return
    if any(line.strip().lower() == "@data" for line in marked.values()):
        raise InputError(f"{source}: an ARFF file; save it as CSV, with a column for each item")
    sure = {i for i, line in marked.items() if _SURE_COMMENT.match(line)}
    text = "\n".join(line.lstrip() for i, line in enumerate(lines) if i not in sure)
    marks = tuple(m for m in _COMMENT_MARKS if not re.search(rf'[ \t,;|"]{m}\w', text))
    comments = sure | {i for i, line in marked.items() if line.startswith(marks)}
    for index in comments:
        lines[index] = ""
    if comments:
        first = "the first is " * (len(comments) > 1) + f"line {min(comments) + 1}"
        notes.append(f"{source}: ignored {counted(len(comments), 'comment line')} ({first})")


def _detect_separator(text: str, lines: list[str], source: str, notes: list[str]) -> str:
    """The mark that is on far more lines than any other, or else blanks."""
    bare = [_QUOTED.sub('"', line) if '"' in line else line for line in lines if line.strip()]
    present = [name for name in ("comma", "semicolon", "pipe", "tab") if SEPARATORS[name] in text]
    spread = {name: sum(SEPARATORS[name] in line for line in bare) for name in present}
    spread = {name: count for name, count in spread.items() if count}
    # A tab that only follows another mark is there for looks.
    if "tab" in spread and not any(map(_TAB_AFTER_NAME.search, bare)):
        del spread["tab"]
    if not spread or (list(spread) == ["tab"] and _tabs_are_blanks(bare)):
        return "blank"
    even = [name for name in spread if _is_even(bare, SEPARATORS[name])]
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


def _is_even(lines: list[str], mark: str) -> bool:
    count = lines[0].count(mark)
    return all(line.count(mark) == count for line in lines)


def _tabs_are_blanks(lines: list[str]) -> bool:
    """Whether blanks plainly separate too: between numbers or quoted names, or several in a row."""
    text = "\n".join(lines)
    if (BLANK in text and re.fullmatch(r"[\d\s]*", text)) or '" "' in re.sub(" +", BLANK, text):
        return True
    return bool(re.search(r"\S  +\S", text)) and _blanks_separate(lines, "\t", len(lines))


def _blanks_separate(lines: list[str], mark: str, marked_lines: int) -> bool:
    """Whether the mark is a rarity, or the names with blanks are mostly lists of other names."""
    if 10 * marked_lines < len(lines) and 10 * marked_lines < sum(
        BLANK in line.strip() for line in lines
    ):
        return True
    cells = {cell.strip() for line in lines[:10_000] for cell in line.split(mark)}
    lists = [cells.issuperset(cell.split()) for cell in cells if BLANK in cell]
    return mark == "\t" and 2 * sum(lists) > len(lists)
