"""Cells that several tables share."""

from collections.abc import Iterable

from ..analysis.standings import Entry, Standings
from ..document import Cell
from ..wording import EXTRAPOLATED_LEGEND, INTRINSICS_LEGEND, error_size, marked, seconds, times


def name_cell(entry: Entry) -> Cell:
    return Cell(entry.name, entry.standing, colour=entry.colour)


def time_cell(entry: Entry, time_s: float | None) -> Cell:
    if time_s is None or not entry.timed:
        return Cell()
    return Cell(marked(seconds(time_s), entry.row.extrapolated), value=time_s)


def count_cell(count: int | None, detail: str = "") -> Cell:
    return Cell() if count is None else Cell(f"{count:,}", detail, count)


def lines_cell(entry: Entry, detail: str = "") -> Cell:
    return Cell(entry.sloc_text, detail, entry.sloc) if entry.effort else Cell()


def intrinsics_note(entries: Iterable[Entry]) -> str:
    return f"A count with {INTRINSICS_LEGEND}." if any(e.intrinsics for e in entries) else ""


def speedup_cell(entry: Entry, standings: Standings) -> Cell:
    speedup = standings.speedup(entry)
    if speedup is None:
        return Cell()
    text = marked(times(speedup), standings.speedup_extrapolated(entry))
    return Cell(text, "baseline" if entry is standings.baseline else "", speedup)


def error_cell(entry: Entry) -> Cell:
    check = entry.row.check
    if check is None:
        return Cell()
    return Cell(error_size(check), f"{check.limit:.2g}", check.error, bad=not check.passed)


def error_note(entries: Iterable[Entry]) -> str:
    measures = list(dict.fromkeys(entry.row.check.measure for entry in entries if entry.row.check))
    if len(measures) > 1:
        kinds = "; ".join(measures)
        return f"What the error measures differs by row ({kinds}), so read each against its limit."
    return f"Error: {measures[0]}." if measures else ""


def extrapolation_note(entries: Iterable[Entry]) -> str:
    return f"{EXTRAPOLATED_LEGEND}." if any(entry.row.extrapolated for entry in entries) else ""


def joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
