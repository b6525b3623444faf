"""Figures and lists as words, the same in every kind of report."""

import math
import unicodedata
from collections.abc import Iterable

from ..record.schema import Check

# Precedes an extrapolated figure where there is no room for the word. A legend goes with it.
EXTRAPOLATED = "≈"
EXTRAPOLATED_LEGEND = f"{EXTRAPOLATED} marks an extrapolated figure"
# Follows a count of lines, likewise.
INTRINSICS = "*"
INTRINSICS_LEGEND = f"{INTRINSICS} uses PTX or intrinsics outside CUDA"

_UNPRINTABLE = ("Cc", "Cs", "Zl", "Zp")


def figure(value: float) -> str:
    """Three significant digits, never with an exponent."""
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.{max(0, 2 - math.floor(math.log10(abs(rounded))))}f}"


def time_unit(time_s: float) -> tuple[float, str]:
    """The unit that suits a time, and its length in seconds."""
    rounded_s = abs(float(f"{time_s:.3g}"))
    if rounded_s >= 1 or rounded_s == 0:
        return 1.0, "s"
    return (1e-3, "ms") if rounded_s >= 1e-3 else (1e-6, "µs")


def seconds(time_s: float) -> str:
    unit_s, unit = time_unit(time_s)
    return f"{figure(time_s / unit_s)} {unit}"


def times(ratio: float) -> str:
    return f"{figure(ratio)}×"


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.01 else f"{share:.0%}"


def share_of(share: float, extrapolated: bool) -> str:
    """A small estimate gets its digit, since "≈<1%" cannot be read."""
    small = extrapolated and 0 < share < 0.01
    return marked(f"{round(100 * share, 4):.1g}%" if small else percent(share), extrapolated)


def rate(per_s: float, unit: str) -> str:
    scale, prefix = (1e12, "T") if per_s >= 1e12 else (1e9, "G")
    return f"{figure(per_s / scale)} {prefix}{unit}/s"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def marked(text: str, extrapolated: bool) -> str:
    return EXTRAPOLATED + text if extrapolated else text


def sentence(text: str) -> str:
    """Ends with a full stop. The first letter is left alone, since it may start a name."""
    text = text.strip()
    return text if text.endswith((".", "!", "?")) else text + "."


def printable(text: str) -> str:
    """On one line, without the characters that control a terminal or that no file may hold."""
    return "".join(" " if unicodedata.category(c) in _UNPRINTABLE else c for c in text)


def error_size(check: Check) -> str:
    if check.error is None:
        return "n/a"
    return f"{check.mismatches:,}" if check.error == check.mismatches else f"{check.error:.2g}"


def shortfall(check: Check) -> str:
    """How a check failed. An error within its limit is not the cause, so it is left out."""
    if check.error is None:
        return check.detail or "the output is malformed or not finite"
    parts = []
    if check.mismatches:
        kind = f" ({check.measure})" if check.error == check.mismatches else ""
        parts.append(counted(check.mismatches, "mismatch", "mismatches") + kind)
    # In an exact check the error is that same count.
    if check.error > check.limit and check.error != check.mismatches:
        parts.append(f"{check.measure} {check.error:.3g}, limit {check.limit:.3g}")
    return "; ".join(parts) or check.detail or "no detail recorded"
