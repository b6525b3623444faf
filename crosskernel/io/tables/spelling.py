"""What a cell of text holds: a number in some spelling, a gap, or a word."""

import math
import re
from enum import IntEnum
from functools import lru_cache
from typing import Any

import numpy as np


class Kind(IntEnum):
    """In order: cells that have a value, other numerals, gaps, and words."""

    NUMBER = 0
    GROUPED = 1  # With thousands separators that can be nothing else: 1,234.5 or 1 234.
    PERHAPS_GROUPED = 2  # 1,234: a thousand times less if the mark was meant as the decimal one.
    AMBIGUOUS = 3  # The same, where the other cells do not settle it.
    OTHER_DECIMAL = 4  # A number, but only with the other decimal mark.
    PERCENTAGE = 5
    NOT_FINITE = 6
    EMPTY = 7
    MISSING = 8  # A word for "no value".
    TEXT = 9


OTHER_MARK = {".": ",", ",": "."}
_MISSING = re.compile(r"n/?a|n\.a\.|<na>|null|none|missing|\\n|[-–—?.]|--|#n/?a|#nv|#[a-z/0]+[!?]")
_NOT_FINITE = re.compile(r"[-+−]?(?:nan|inf|infinity|∞)")
_CURRENCY = r"(?:[$€£¥₹]|USD|EUR|GBP|CHF)"
_DECORATED = re.compile(
    rf"'?(?P<open>\()?(?P<sign>[-+−–]?)\s?(?:{_CURRENCY}\s?)?(?P<inner_sign>[-−]?)"
    r"(?P<digits>[0-9.,](?:[0-9.,'’\s]*[0-9.,])?)(?:[eEdD](?P<exponent>[-+−]?[0-9]+))?"
    rf"(?P<late_sign>-?)\s?(?:{_CURRENCY}|(?P<percent>%))?(?P<close>\))?"
)
# Lets Arrow set names and dates aside, which would be slow to judge one by one. Its idea of a
# blank is narrower than Python's, and it knows no full-width digits, so those pass too.
_PERHAPS_NO_TEXT = (
    rf'(?i)^=?"*(?:{_DECORATED.pattern}|{_MISSING.pattern}|{_NOT_FINITE.pattern})?"*$'
    r"|[\x0b\x1c-\x1f\x85\xa0\x{1680}\x{2000}-\x{200a}\x{2028}-\x{205f}\x{3000}\x{ff01}-\x{ff5e}]"
)
_PLAIN = {m: rf"[-+]?(?:[0-9]+(?:[{m}][0-9]*)?|[{m}][0-9]+)(?:[eE][-+]?[0-9]+)?" for m in ".,"}
# Groups of three; or, as in India, of two before the last.
_GROUPED = {
    mark: rf"(?:[1-9][0-9]{{0,2}}(?P<group>[{other}'’\s])[0-9]{{3}}(?:(?P=group)[0-9]{{3}})*"
    rf"|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})(?P<fraction>[{mark}][0-9]*)?"
    for mark, other in OTHER_MARK.items()
}
# As East Asian keyboards type them. NFKC would do it too, but would turn 10² into 102.
_FROM_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}


def read_cells(cells: Any, mark: str) -> tuple[np.ndarray, np.ndarray]:
    """The values and kinds of an Arrow array of strings, or of finite numbers."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if cells.type == "float64":
        return cells.to_numpy(), np.full(len(cells), Kind.NUMBER, np.uint8)
    cells = pc.ascii_trim_whitespace(cells)
    try:
        pc.cast(cells[:64], "float64")  # Each cell that fails is slow, so a few go ahead.
        plain = pc.cast(cells, "float64") if mark == "." else None
    except pa.ArrowInvalid:
        plain = None
    if plain is None:
        plain = pc.if_else(pc.match_substring_regex(cells, f"^{_PLAIN[mark]}$"), cells, None)
        plain = pc.cast(pc.replace_substring(plain, ",", ".") if mark == "," else plain, "float64")
    values = np.array(plain)
    unusual = ~np.isfinite(values)
    kinds = unusual * np.uint8(Kind.TEXT)
    unusual[unusual] = np.asarray(pc.match_substring_regex(cells.filter(unusual), _PERHAPS_NO_TEXT))
    if unusual.any():
        spellings = cells.filter(unusual).dictionary_encode()
        read = np.array([read_cell(cell, mark) for cell in spellings.dictionary.to_pylist()])
        values[unusual], kinds[unusual] = read[spellings.indices.to_numpy()].T
    return values, kinds


@lru_cache(4096)
def read_cell(cell: str, mark: str) -> tuple[float, Kind]:
    """The value, or NaN if it has none, with `mark` as the decimal mark."""
    cell = (cell if cell.isascii() else cell.translate(_FROM_FULL_WIDTH)).strip()
    if re.fullmatch(_PLAIN[mark], cell):
        return float(cell.replace(",", ".")), Kind.NUMBER
    if parts := _DECORATED.fullmatch(cell.removeprefix("=").strip('"')):
        value, kind = _read_number(parts, mark)
        if kind is not Kind.TEXT:
            return value, kind
    if _NOT_FINITE.fullmatch(word := cell.lower()):
        return math.nan, Kind.NOT_FINITE
    if not word:
        return math.nan, Kind.EMPTY
    return math.nan, Kind.MISSING if _MISSING.fullmatch(word) else Kind.TEXT


def is_numeral(cell: str) -> bool:
    """Whether it is a number with either decimal mark, or NaN or an infinity."""
    return read_cell(cell, ".")[1] <= Kind.NOT_FINITE


def is_text(cell: str) -> bool:
    return read_cell(cell, ".")[1] is Kind.TEXT


def is_near_number(cell: str) -> bool:
    """Whether text is likelier a mistyped number (3.6x, 1O2, 1..5) than a name (x1, pm2.5)."""
    cell = cell.strip()
    named = cell[:1].isalpha() and cell[1:2] != "."
    return not named and 2 * sum(map(str.isdecimal, cell)) >= sum(map(str.isalnum, cell)) > 0


def _read_number(parts: re.Match[str], mark: str) -> tuple[float, Kind]:
    digits, other = parts["digits"], OTHER_MARK[mark]
    signs = "".join(parts[name] or "" for name in ("open", "sign", "inner_sign", "late_sign"))
    # Fortran writes 1.5D+02, but 12D3 is a label.
    label = parts["exponent"] and digits.isdigit() and "d" in parts[0].lower()
    if label or len(signs) > 1 or bool(parts["open"]) != bool(parts["close"]):
        return math.nan, Kind.TEXT
    if re.fullmatch(_PLAIN[mark], digits):
        kind = Kind.NUMBER
    elif (found := re.fullmatch(_GROUPED[mark], digits)) and digits.count(mark) == bool(
        found["fraction"]
    ):
        kind = Kind.PERHAPS_GROUPED if re.fullmatch(_PLAIN[other], digits) else Kind.GROUPED
    else:
        foreign = re.fullmatch(f"{_PLAIN[other]}|{_GROUPED[other]}", digits)
        return math.nan, Kind.OTHER_DECIMAL if foreign else Kind.TEXT
    if parts["percent"]:
        return math.nan, Kind.PERCENTAGE
    whole, _, fraction = digits.partition(mark)
    exponent = (parts["exponent"] or "0").replace("−", "-")
    value = float(f"{re.sub('[^0-9]', '', whole)}.{fraction}e{exponent}")
    return (value if signs in ("", "+") else -value), kind
