"""Choosing columns by name, by number from 1, or by range."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from ...system.errors import InputError
from ..messages import counted, listing, quote

_RANGE = re.compile(r"([0-9]{0,9})\s*[-–]\s*([0-9]{0,9})")
_NUMBER = re.compile(r"[0-9]{1,9}")


def numbered(width: int) -> tuple[str, ...]:
    return tuple(str(number) for number in range(1, width + 1))


def column_name(names: Sequence[str], index: int) -> str:
    """For a message: in quotes, or its number if it has no name."""
    return names[index] if names[index] == str(index + 1) else quote(names[index])


def pick_columns(choice: str, names: Sequence[str], file_name: str) -> list[int]:
    """Indices in the order asked for. A bare number is a position, wherever there is one."""
    whole = [choice.strip()] if "," in choice and choice.strip() in names else None
    items = whole or next(csv.reader([" ".join(choice.splitlines())], skipinitialspace=True), [])
    picked = [i for item in items if item.strip() for i in _find(item.strip(), names, file_name)]
    if not picked:
        raise InputError(f"{file_name}: columns= names no column; {_offer(names)}")
    index, times = Counter(picked).most_common(1)[0]
    if times > 1:
        raise InputError(
            f"{file_name}: columns={choice} picks column {column_name(names, index)} "
            "more than once; list each column once"
        )
    return picked


def order_by_name(own: Sequence[str], wanted: Sequence[str], files: str) -> list[int] | None:
    """Where each wanted column is among as many `own`, or None if they correspond by place."""
    theirs, ours = list(map(_folded, own)), list(map(_folded, wanted))
    if theirs != ours and sorted(theirs) == sorted(ours) and len(set(ours)) == len(ours):
        return [theirs.index(name) for name in ours]
    unnamed = any(all(map(str.isdecimal, names)) for names in (ours, theirs))
    if unnamed or all(theirs[place] == name for place, name in enumerate(ours) if name in theirs):
        return None
    raise InputError(
        f"{files} have the columns {listing(wanted)} and {listing(own)}, which match neither by "
        "name nor by place; give them the same names, or choose the common ones with --set columns="
    )


def _find(item: str, names: Sequence[str], file_name: str) -> Sequence[int]:
    if _NUMBER.fullmatch(item) and 1 <= int(item) <= len(names):
        return [int(item) - 1]
    named = [i for i, name in enumerate(names) if name == item] or [
        i for i, name in enumerate(names) if _folded(name) == _folded(item)
    ]
    if len(named) > 1:
        places = listing([str(i + 1) for i in named])
        raise InputError(
            f"{file_name}: columns {places} are all called {quote(item)}; "
            f"choose by number, as in --set columns={named[0] + 1}"
        )
    if named:
        return named
    if (span := _RANGE.fullmatch(item)) and any(span.groups()):
        first, last = int(span[1] or 1), int(span[2] or len(names))
        if 1 <= first <= last <= len(names):
            return range(first - 1, last)
    if span or _NUMBER.fullmatch(item):
        raise InputError(
            f"{file_name}: columns={item} does not fit a table of "
            f"{counted(len(names), 'column')}; numbers run upwards from 1 to {len(names)}"
        )
    raise InputError(f"{file_name}: no column is called {quote(item)}; {_offer(names)}")


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _offer(names: Sequence[str]) -> str:
    if tuple(names) == numbered(len(names)):
        return f"the file has no header, so choose by number, from 1 to {len(names)}"
    return "the columns are " + listing([quote(name) for name in names])
