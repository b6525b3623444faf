"""Reading files of baskets."""

import itertools
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from crosskernel.kit import InputError, Problem, counted, quote, read_as_csv, read_text

from .candidates import admit
from .cells import Cells, lines_of, split, tally
from .header import plain, take_header
from .inputs import Occurrences, Params, bitsets, mining
from .layouts import as_baskets

_BLOCK = 1 << 18


def read(paths: Sequence[Path], params: Params) -> Problem[Params]:
    """The baskets of several files are stacked.

    An item that is too rare on its own gets no bitset: a catalogue's would not fit in memory.
    """
    notes: list[str] = []
    files = []
    for path in paths:
        try:
            files.append(_baskets_of(path, params, notes))
        except MemoryError as error:
            raise InputError(f"{path.name}: memory ran out while reading it") from error
    transactions, counts = sum(map(len, files)), Counter[str]()
    for file in files:
        counts += Counter(
            dict(zip(file.words, tally(file.codes, len(file.words)).tolist(), strict=True))
        )
    notes += _spellings(counts)
    least = params.least_count(transactions)
    names = sorted((name for name in counts if counts[name] >= least), key=_in_natural_order)
    if params.max_size != 1:
        admit(params, 2, len(names) * (len(names) - 1) // 2, 1 + len(names))
    if not names:
        notes.append(
            f"no item is frequent at support={params.support}: the commonest is in "
            f"{max(counts.values(), default=0):,} of {counted(transactions, 'basket')}"
        )
    bits = bitsets(transactions, len(names), _occurrences(files, names))
    return mining(bits, params, names, notes, left_out=len(counts) - len(names))


def _baskets_of(path: Path, params: Params, notes: list[str]) -> Cells:
    """A row for each basket, with each of its items once."""
    text, has_names = read_as_csv(path, params.array) or (None, None)
    separator = params.separator if text is None else "comma"
    text = read_text(path, params.encoding) if text is None else text
    lines, mark = lines_of(text, path.name, separator, params.skip or 0, notes)
    del text
    cells = split(lines, path.name, mark)
    header = None
    if len(cells):
        said = has_names if params.header is None else params.header
        header, cells = take_header(cells, said, params.skip is not None, notes)
    if not len(cells):
        after = f" after skip={params.skip}" if params.skip else ""
        raise InputError(f"{path.name}: no baskets{after}; expected one on each line")
    cells = as_baskets(cells, header, params, notes)
    if len(repeats := _repeats(cells)):
        repeating = len(np.unique(cells.rows[repeats]))
        notes.append(
            f"{path.name}: an item that is repeated counts once, in {repeating:,} of "
            f"{counted(len(cells), 'basket')}"
        )
    if empty := int((tally(cells.rows, len(cells)) == 0).sum()):
        notes.append(f"{path.name}: counted {counted(empty, 'basket')} with no items")
    kept = np.ones(len(cells.codes), bool)
    kept[repeats] = False
    return cells.only(kept)


def _repeats(cells: Cells) -> np.ndarray:
    """The positions of the cells whose item came earlier in the same basket."""
    found = [np.empty(0, np.intp)]
    # In blocks of whole baskets, unless the rows of one basket may lie anywhere.
    in_order = (cells.rows[1:] >= cells.rows[:-1]).all()
    starts = np.searchsorted(cells.rows, cells.rows[::_BLOCK]).tolist() if in_order else [0]
    for start, stop in itertools.pairwise([*starts, len(cells.rows)]):
        pairs = cells.rows[start:stop].astype(np.int64) * len(cells.words) + cells.codes[start:stop]
        order = np.argsort(pairs, kind="stable")
        found.append(start + order[np.diff(pairs[order], prepend=-1) == 0])
    return np.concatenate(found)


def _spellings(names: Iterable[str]) -> list[str]:
    """A note, if two names differ only in case, punctuation or the width of their letters."""
    seen: dict[str, str] = {}
    for name in itertools.filterfalse(str.isdecimal, names):
        key = plain(unicodedata.normalize("NFKC", name)) or name
        if (other := seen.setdefault(key, name)) != name:
            return [f"{quote(other)} and {quote(name)} count as two items; spell them alike if not"]
    return []


def _occurrences(files: list[Cells], names: list[str]) -> Iterator[Occurrences]:
    places = {name: place for place, name in enumerate(names)}
    for file, first in zip(files, itertools.accumulate(map(len, files), initial=0), strict=False):
        ranks = np.array([places.get(word, -1) for word in file.words])
        for start in range(0, len(file.codes), _BLOCK):
            rank = ranks[file.codes[start : start + _BLOCK]]
            yield first + file.rows[start : start + _BLOCK][rank >= 0], rank[rank >= 0]


def _in_natural_order(name: str) -> tuple[bool, int, str]:
    """Whole numbers by their value, then names."""
    return not name.isdecimal(), len(name) if name.isdecimal() else 0, name
