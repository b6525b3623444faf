"""Reading files that have a basket on each line."""

import csv
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from crosskernel.kit import InputError, Problem, TextFile, require_plain_file, survey, wording

from .candidates import admit
from .inputs import Occurrences, Params, bitsets, mining

_BLOCK_CHARS = 1 << 20
_BLANK = " "
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "blank": _BLANK}
_INVISIBLE = re.compile("[\ufeff\u200b\x1a]")  # Byte order marks, and the end of a DOS file.
_AS_TEXT = "save the baskets as text, one on each line"
_OTHER_FORMATS = {
    b"\x1f\x8b": "compressed with gzip; unpack it",
    b"\xfd7zXZ": "compressed with xz; unpack it",
    b"PK\x03\x04": f"an archive or an Excel workbook; {_AS_TEXT}",
    b"\x93NUMPY": f"a NumPy array; {_AS_TEXT}",
}


def read(paths: Sequence[Path], params: Params) -> Problem[Params]:
    """The baskets of several files are stacked.

    An item that is too rare on its own gets no bitset: a catalogue's would not fit in memory.
    """
    numbers: dict[str, int] = defaultdict(itertools.count().__next__)
    parts: list[tuple[np.ndarray, np.ndarray]] = []  # The sizes of some baskets, and their items.
    notes: list[str] = []
    for path in paths:
        try:
            for baskets in _baskets_of(path, params, notes):
                items = map(numbers.__getitem__, itertools.chain.from_iterable(baskets))
                parts.append(
                    (np.fromiter(map(len, baskets), np.int32), np.fromiter(items, np.int32))
                )
        except OSError as error:
            raise InputError(f"{path}: {(error.strerror or str(error)).lower()}") from error
        except MemoryError as error:
            raise InputError(f"{path.name}: memory ran out while reading it") from error
    transactions, counts = sum(len(sizes) for sizes, _ in parts), np.zeros(len(numbers), np.int64)
    for _, part in parts:
        np.add.at(counts, part, 1)
    is_frequent = counts >= params.least_count(transactions)
    names = sorted(itertools.compress(numbers, is_frequent), key=_in_natural_order)
    if params.max_size != 1:
        admit(params, 2, len(names) * (len(names) - 1) // 2, 1 + len(names))
    if not names:
        notes.append(
            f"no item is frequent at support={params.support}: the commonest is in "
            f"{counts.max():,} of {wording.count(transactions, 'basket')}"
        )
    ranks = np.full(len(numbers), -1)
    ranks[[numbers[name] for name in names]] = np.arange(len(names))
    bits = bitsets(transactions, len(names), _occurrences(parts, ranks))
    return mining(bits, params, names, notes, left_out=len(numbers) - len(names))


def _occurrences(
    parts: list[tuple[np.ndarray, np.ndarray]], ranks: np.ndarray
) -> Iterator[Occurrences]:
    first = 0
    for sizes, items in parts:
        basket, rank = np.arange(first, first + len(sizes)).repeat(sizes), ranks[items]
        yield basket[rank >= 0], rank[rank >= 0]
        first += len(sizes)


def _in_natural_order(name: str) -> tuple[bool, int, str]:
    """Whole numbers by their value, then names."""
    return not name.isdecimal(), len(name) if name.isdecimal() else 0, name


def _baskets_of(path: Path, params: Params, notes: list[str]) -> Iterator[list[set[str]]]:
    """A block of lines at a time."""
    file = _open(path, params.encoding)
    separator = _separator(file, params, notes)
    number, total, repeating = params.skip, 0, 0
    for lines in _blocks(file, params.skip):
        baskets = []
        for line in lines:
            number += 1
            try:
                items = _split(line, separator)
            except csv.Error:
                raise InputError(
                    f"{file.name} line {number}: a quoted item must end with its quote, on the "
                    f"same line, in {wording.quote(line.strip())}; double any quote inside it"
                ) from None
            if items:
                baskets.append(basket := set(items))
                repeating += len(basket) < len(items)
        total += len(baskets)
        yield baskets
    if not total:
        after = f" after skip={params.skip}" if params.skip else ""
        raise InputError(f"{file.name}: no baskets{after}; expected one on each line")
    if repeating:
        hint = "; a table with a column for each item is not a list of baskets"
        notes.append(
            f"{file.name}: an item that is repeated counts once, in {repeating:,} of "
            f"{wording.count(total, 'basket')}{hint if 2 * repeating > total > 1 else ''}"
        )


def _open(path: Path, encoding: str | None) -> TextFile:
    require_plain_file(path)
    with path.open("rb") as file:
        start = file.read(8)
    for signature, advice in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise InputError(f"{path.name}: {advice}")
    try:
        return survey(path, encoding)
    except InputError as error:
        if "binary" in str(error).removeprefix(path.name):  # Its advice is for tables.
            raise InputError(f"{path.name}: binary data; {_AS_TEXT}") from None
        raise


def _blocks(file: TextFile, skip: int) -> Iterator[list[str]]:
    with file.open_after(skip) as stream:
        while lines := stream.readlines(_BLOCK_CHARS):
            yield _INVISIBLE.sub("", "".join(lines)).split("\n")[: len(lines)]


def _separator(file: TextFile, params: Params, notes: list[str]) -> str:
    if (given := params.separator) is not None:
        if given in _SEPARATORS or (len(given) == 1 and given not in '"\r\n'):
            return _SEPARATORS.get(given, given)
        raise InputError(
            f"--set separator={given}: expected one character, or {', '.join(_SEPARATORS)}"
        )
    seen: set[str] = set()
    for lines in _blocks(file, params.skip):
        text = "\n".join(lines)
        seen |= {mark for mark in _SEPARATORS.values() if mark in text}
    chosen = "," if "," in seen else _BLANK
    # Tabs are blanks, which matters only if there are spaces too.
    doubtful = ("semicolon", "pipe", "tab") if seen & {",", _BLANK} else ("semicolon", "pipe")
    notes.extend(
        f"{file.name}: split at {'commas' if chosen == ',' else 'blanks'}, but it also has "
        f"{name}s; if they separate the items, use --set separator={name}"
        for name in doubtful
        if _SEPARATORS[name] in seen
    )
    return chosen


def _split(line: str, separator: str) -> list[str]:
    """Spreadsheets pad short baskets with empty cells, which are no items."""
    if '"' in line:
        line = (line.replace("\t", _BLANK) if separator == _BLANK else line).strip()
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    elif separator == _BLANK:
        return line.split()
    else:
        cells = line.split(separator)
    return list(filter(None, map(str.strip, cells)))
