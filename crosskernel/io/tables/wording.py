"""How messages and notes speak of a file's cells, columns and rows."""

from collections.abc import Sequence

_LONGEST_QUOTE = 40
_LONGEST_LIST = 12

DROP_HINT = "use --set missing=drop to skip such rows"
TOO_LARGE = "is too large for float32, which ends at 3.4e38; scale the column"


def quote(text: str) -> str:
    """One short line, with what is invisible or would move the cursor spelled out."""
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[:_LONGEST_QUOTE])
    return f'"{shown}…"' if len(text) > _LONGEST_QUOTE else f'"{shown}"'


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def listing(items: Sequence[str]) -> str:
    more = len(items) - _LONGEST_LIST
    return ", ".join(items[:_LONGEST_LIST]) + (f" and {more:,} more" if more > 0 else "")


def column(names: Sequence[str], index: int) -> str:
    """The column's name in quotes, or its number if it has none."""
    name = names[index]
    return name if name == str(index + 1) else quote(name)


def dropped(file_name: str, rows: int, first_place: str) -> str:
    return (
        f"{file_name}: dropped {count(rows, 'row')} with an empty or non-finite cell "
        f"({'' if rows == 1 else 'the first is '}{first_place})"
    )


def all_dropped(file_name: str) -> str:
    return (
        f"{file_name}: every row has an empty or non-finite cell; "
        "leave out the columns with gaps, using --set columns="
    )


def ignored(file_name: str, kind: str, names: Sequence[str], indices: Sequence[int]) -> str:
    noun = "column" if len(indices) == 1 else "columns"
    return f"{file_name}: ignored the {kind} {noun} {listing([column(names, i) for i in indices])}"
