"""What one cell holds: a number in some spelling, a gap, or text."""

import math
import re
from enum import IntEnum
from typing import Literal

Decimal = Literal[".", ","]


class Kind(IntEnum):
    NUMBER = 0
    GROUPED = 1  # With thousands separators that can be nothing else: 1,234.5 or 1 234.
    PERHAPS_GROUPED = 2  # 1,234: a thousand times less if the mark was meant as the decimal one.
    OTHER_DECIMAL = 3  # A number, but only with the other decimal mark.
    PERCENTAGE = 4
    TOO_LARGE = 5
    NOT_FINITE = 6
    EMPTY = 7
    MISSING = 8  # A word for "no value".
    TEXT = 9


READABLE = (Kind.NUMBER, Kind.GROUPED, Kind.PERHAPS_GROUPED)
NUMERALS = (*READABLE, Kind.OTHER_DECIMAL, Kind.PERCENTAGE, Kind.TOO_LARGE)
GAPS = (Kind.NOT_FINITE, Kind.EMPTY, Kind.MISSING)

# From here on, a value rounds to infinity in float32.
FLOAT32_LIMIT = 2.0**128 - 2.0**103

_MISSING = re.compile(r"n/?a|n\.a\.|<na>|null|none|missing|\\n|[-–—?.]|--|#n/?a|#nv|#[a-z/0]+[!?]")
_NOT_FINITE = re.compile(r"[-+−]?(?:nan|inf|infinity|∞)")
_CURRENCY = r"(?:[$€£¥₹]|USD|EUR|GBP|CHF)"
_DECORATED = re.compile(
    rf"'?(?P<open>\()?(?P<sign>[-+−–]?)\s?(?:{_CURRENCY}\s?)?(?P<inner_sign>[-−]?)"
    r"(?P<digits>[0-9.,](?:[0-9.,'’\s]*[0-9.,])?)(?:[eEdD](?P<exponent>[-+−]?[0-9]+))?"
    rf"(?P<late_sign>-?)\s?(?:{_CURRENCY}|(?P<percent>%))?(?(open)\))"
)
_PLAIN = {
    mark: re.compile(rf"[-+]?(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?")
    for mark in ".,"
}
# Groups of three; or, as in India, of two before the last.
_GROUPED = {
    mark: re.compile(
        rf"(?:[1-9][0-9]{{0,2}}(?P<group>[{other}'’\s])[0-9]{{3}}(?:(?P=group)[0-9]{{3}})*"
        rf"|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})(?P<fraction>[{mark}][0-9]*)?"
    )
    for mark, other in (".,", ",.")
}
# As East Asian keyboards type them. NFKC would do it too, but would turn 10² into 102.
_FROM_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_NOT_DIGIT = re.compile(r"[^0-9]")
# A short cut for names: of cells that start with a letter, only nan, inf, USD 5 and such are more.
_NOT_ALWAYS_TEXT = re.compile(r"[\W\d_]|n[aou/.]|inf|mis|usd|eur|gbp|chf|$", re.IGNORECASE)


def other_mark(decimal: Decimal) -> Decimal:
    return "," if decimal == "." else "."


def read_cell(cell: str, decimal: Decimal) -> tuple[float, Kind]:
    """The value is NaN unless the kind is readable."""
    if cell.isascii() and not _NOT_ALWAYS_TEXT.match(cell):
        return math.nan, Kind.TEXT
    cell = (cell if cell.isascii() else cell.translate(_FROM_FULL_WIDTH)).strip()
    if _PLAIN[decimal].fullmatch(cell):
        value, kind = float(cell.replace(",", ".")), Kind.NUMBER
    elif parts := _DECORATED.fullmatch(cell.removeprefix("=").strip('"')):
        value, kind = _read_decorated(parts, decimal)
    else:
        value, kind = math.nan, Kind.TEXT
    if kind is Kind.TEXT:
        return value, _kind_of_word(cell.lower())
    return (math.nan, Kind.TOO_LARGE) if abs(value) >= FLOAT32_LIMIT else (value, kind)


def is_numeral(cell: str) -> bool:
    """Whether it is a number with either decimal mark, or NaN or an infinity."""
    return bool(_PLAIN["."].fullmatch(cell)) or read_cell(cell, ".")[1] <= Kind.NOT_FINITE


def is_text(cell: str) -> bool:
    return not _PLAIN["."].fullmatch(cell) and read_cell(cell, ".")[1] is Kind.TEXT


def is_near_number(cell: str) -> bool:
    """Whether text is likelier a mistyped number (3.6x, 1O2, 1..5) than a name (x1, pm2.5)."""
    cell = cell.strip()
    if cell[:1].isalpha() and cell[1:2] != ".":
        return False
    return 2 * len(_NOT_DIGIT.sub("", cell)) >= sum(map(str.isalnum, cell)) > 0


def _kind_of_word(word: str) -> Kind:
    if not word:
        return Kind.EMPTY
    if _NOT_FINITE.fullmatch(word):
        return Kind.NOT_FINITE
    return Kind.MISSING if _MISSING.fullmatch(word) else Kind.TEXT


def _read_decorated(parts: re.Match[str], decimal: Decimal) -> tuple[float, Kind]:
    digits = parts["digits"]
    signs = "".join(parts[name] or "" for name in ("open", "sign", "inner_sign", "late_sign"))
    # Fortran writes 1.5D+02, but 12D3 is a label.
    label = parts["exponent"] and digits.isdigit() and "d" in parts[0].lower()
    if len(signs) > 1 or label:
        return math.nan, Kind.TEXT
    if _PLAIN[decimal].fullmatch(digits):
        kind = Kind.NUMBER
    elif (grouped := _GROUPED[decimal].fullmatch(digits)) and digits.count(decimal) == bool(
        grouped["fraction"]
    ):
        doubtful = _PLAIN[other_mark(decimal)].fullmatch(digits)
        kind = Kind.PERHAPS_GROUPED if doubtful else Kind.GROUPED
    elif any(form[other_mark(decimal)].fullmatch(digits) for form in (_PLAIN, _GROUPED)):
        return math.nan, Kind.OTHER_DECIMAL
    else:
        return math.nan, Kind.TEXT
    if parts["percent"]:
        return math.nan, Kind.PERCENTAGE
    whole, _, fraction = digits.partition(decimal)
    exponent = (parts["exponent"] or "0").replace("−", "-")
    value = float(f"{_NOT_DIGIT.sub('', whole)}.{fraction}e{exponent}")
    return (value if signs in ("", "+") else -value), kind
