"""Cells that several tables share."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from ..analysis.standings import Entry, Standings
from ..document import Block, Cell, Chart, Section, Table
from ..wording import EXTRAPOLATED_LEGEND, INTRINSICS_LEGEND, error_size, marked, seconds, times

ONCE_NOTE = "Run once is start-up, reading files, compiling and one call, in a new process."

B = TypeVar("B", bound=Block)


def name_cell(entry: Entry) -> Cell:
    return Cell(entry.name, entry.standing, colour=entry.colour)


def time_cell(entry: Entry, time_s: float | None) -> Cell:
    if time_s is None or not entry.timed:
        return Cell()
    return Cell(marked(seconds(time_s), entry.row.extrapolated), value=time_s)


def once_cell(entry: Entry) -> Cell:
    return time_cell(entry, entry.row.once.total_s if entry.row.once else None)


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


def filled(table: Table) -> Table:
    """Without the columns that are empty in every line."""
    used = [i for i in range(len(table.columns)) if any(x.cells[i].text for x in table.lines)]
    lines = [replace(line, items=[line.items[i] for i in used]) for line in table.lines]
    return replace(table, columns=[table.columns[i] for i in used], lines=lines)


def labelled(block: B, origin: str) -> B:
    """Says where it is from on every part that may be copied out alone."""
    if origin and isinstance(block, Table):
        return replace(block, title=f"{block.title}, {origin}")
    if origin and isinstance(block, Chart):
        return replace(block, note=f"{origin[0].upper()}{origin[1:]}. {block.note}")
    if origin and isinstance(block, Section):
        return replace(block, blocks=[labelled(inner, origin) for inner in block.blocks])
    return block
