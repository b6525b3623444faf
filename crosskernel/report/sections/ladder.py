"""A backend's sequence of optimisations: what each step changes, gains and costs."""

import re

from ..analysis.ladders import Rung
from ..analysis.standings import Entry, Standings, compute_of
from ..document import Cell, Column, Line, Table
from .cells import (
    error_cell,
    error_note,
    extrapolation_note,
    filled,
    intrinsics_note,
    joined,
    lines_cell,
    time_cell,
)
from .kernels import EVIDENCE, evidence_cells, evidence_note


def ladder_table(rungs: list[Rung], standings: Standings, errors: bool = False) -> Table:
    profiled = any(rung.entry.row.kernel for rung in rungs)
    columns = [
        Column("Step", "longest kernel" * profiled, left=True),
        Column("What it does", wraps=True),
        Column("Compute", unit="s"),
        Column("Against the last"),
        Column("Lines", unit="lines"),
        *EVIDENCE,
        *([Column("Error", "limit")] if errors else []),
    ]
    lines = [
        Line(
            [
                _step(rung.entry),
                _idea(rung.entry, standings),
                time_cell(rung.entry, compute_of(rung.entry).median_s),
                rung.gain_text,
                lines_cell(rung.entry),
                *evidence_cells(rung.entry),
                *([error_cell(rung.entry)] if errors else []),
            ]
        )
        for rung in rungs
    ]
    entries = [rung.entry for rung in rungs]
    first, stale = entries[0], [entry.row.variant for entry in entries if entry.stale]
    note = joined(
        evidence_note(entries),
        error_note(entries) if errors else "",
        intrinsics_note(entries),
        extrapolation_note(entries),
        f"Stale: {', '.join(stale)}." if stale else "",
    )
    title = f"{first.title}, step by step, in {standings.title}"
    return filled(Table(f"rungs-{first.row.backend}", title, columns, lines, note))


def _step(entry: Entry) -> Cell:
    """With the kernel that the evidence describes, which need not be the one that it changed."""
    kernel = entry.row.kernel
    return Cell(entry.row.variant, kernel.name if kernel else "", colour=entry.colour)


def _idea(entry: Entry, standings: Standings) -> str:
    """The first sentence of its source's docstring."""
    info = standings.run.implementations.get(entry.row.source or "")
    return re.split(r"(?<=\.) (?=[A-Z])", info.about)[0].replace("`", "") if info else ""
