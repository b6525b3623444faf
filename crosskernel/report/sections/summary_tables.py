"""The means across workloads, and the cases that went into them."""

from dataclasses import replace

from ..analysis.means import Pool, contender, field, shared_by
from ..analysis.standings import (
    Clock,
    Entry,
    Standings,
    compute_of,
    leaders,
    paths_differ,
    total_of,
)
from ..document import Cell, Column, Line, Table
from ..wording import INTRINSICS, counted, figure, marked, times
from .cells import count_cell, extrapolation_note, intrinsics_note, joined, name_cell


def means_table(pool: Pool, means: Standings) -> Table:
    reference = means.baseline
    assert reference is not None
    firsts = [
        key
        for found in map(field, pool.shared)
        for key, entry in found.items()
        if entry in leaders(list(found.values()))
    ]

    def line(entry: Entry) -> Line:
        estimated = means.speedup_extrapolated(entry)
        effort = [Cell(), Cell()]
        if entry.effort and reference.effort:
            relative = pool.lines(entry) / pool.lines(reference)
            gain = reference.total.median_s / entry.total.median_s / relative
            effort = [
                Cell(figure(relative) + INTRINSICS * entry.intrinsics, value=relative),
                Cell(marked(figure(gain), estimated), value=gain),
            ]
        cells: list[Cell | str] = [
            name_cell(entry),
            means.rank_text(entry),
            replace(_ratio(entry, reference, total_of, bounds=True), strong=True),
            _ratio(entry, reference, compute_of, bounds=True)
            if entry.compute and reference.compute
            else Cell(),
            *effort,
            count_cell(firsts.count(contender(entry))),
        ]
        return Line(cells, tone="first" if means.rank(entry) == 1 else "plain")

    columns = [
        Column("Row", left=True),
        Column("Rank"),
        Column("Speed-up", "bounds"),
        Column("Without transfers", "bounds"),
        Column("Relative effort"),
        Column("Speed-up over effort"),
        Column("Cases first", f"of {len(pool.shared)}"),
    ]
    note = joined(
        f"Speed-ups and relative effort (source lines) are against {reference.label}. The"
        " bounds put every time at an end of its 95% interval. “=” marks a tie, and rows that"
        " tie for first in a case each count it.",
        intrinsics_note(means.entries),
        extrapolation_note(means.entries),
    )
    title = f"Geometric means over {counted(len(pool.workloads), 'workload')}"
    title += f" on {pool.cohort.setting}"
    return Table("means", title, columns, [line(entry) for entry in means.ranked], note)


def cases_table(pool: Pool, means: Standings | None) -> Table:
    def line(name: Cell, standings: Standings) -> Line:
        found = field(standings)
        reference, best = found.get(pool.reference), leaders(list(found.values()))
        cells = [
            replace(_ratio(found[key], reference, total_of), strong=found[key] in best)
            if key in found and reference
            else Cell("–")
            for key in pool.keys
        ]
        return Line([name, *cells], tone="first" if standings is means else "plain")

    lines = [
        line(
            Cell(pool.collection.name(s), "" if shared_by(pool.keys, [s]) else "not in the mean"), s
        )
        for own in pool.cohort.workloads.values()
        for s in own
    ]
    if means:
        lines.append(line(Cell("Geometric mean", strong=True), means))
    columns = [
        Column(entry.title, f"{entry.row.variant}, {(entry.row.device or '').upper()}")
        for entry in pool.contenders.values()
    ]
    note = joined(
        "Bold rows are first, or tie for it. A dash stands where the row or the reference was"
        " not timed. Both times of every ratio are from one run.",
        extrapolation_note(e for s in pool.cohort.cases for e in field(s).values()),
    )
    title = f"Speed-up over {pool.contenders[pool.reference].name} in each case, with transfers"
    return Table("cases", title, [Column("Case", left=True), *columns], lines, note)


def _ratio(entry: Entry, reference: Entry, clock: Clock, bounds: bool = False) -> Cell:
    if entry is reference:
        return Cell(times(1), "reference" if bounds else "", 1.0)
    if clock is total_of and paths_differ(entry, reference):
        return Cell("–", "another path")
    own, other = clock(entry), clock(reference)
    ratio = other.median_s / own.median_s
    estimated = entry.row.extrapolated or reference.row.extrapolated
    limits = f"{figure(other.low_s / own.high_s)}–{figure(other.high_s / own.low_s)}"
    return Cell(marked(times(ratio), estimated), marked(limits, estimated) if bounds else "", ratio)
