"""A sweep over several settings at once: who is fastest where, on one table."""

from collections.abc import Sequence

from ....record.schema import Setting
from ...analysis.standings import Standings, leaders
from ...analysis.studies.series import Curves
from ...document import Block, Cell, Column, Finding, Findings, Line, Section, Table
from ...wording import EXTRAPOLATED_LEGEND, counted, listed, marked, seconds

_MOST_COLUMNS = 5


def grid_section(slices: Sequence[Curves]) -> Section:
    first = slices[0]
    over, others = first.sweep.over, list(first.held)
    # A size that was added to narrow one slice's crossover is no part of the grid.
    planned = (point for curves in slices for point in curves.sweep.points if not point.refined)
    values = list(dict.fromkeys(point.value for point in planned))
    if not any(isinstance(value, str) for value in values):
        values.sort(key=lambda value: value or 0)
    points = [curves.points[v] for curves in slices for v in values if v in curves.points]
    blocks: list[Block] = []
    # Over threads, the GPU's rows and serial rows run once, so most points have no whole ranking.
    if over != "threads" and (timed := [point for point in points if point.ranked]):
        blocks.append(Findings([_wins(timed)]))
        parts = (values[at : at + _MOST_COLUMNS] for at in range(0, len(values), _MOST_COLUMNS))
        blocks += [_fastest(slices, part) for part in parts]
    title = f"{first.subject} over {listed([over, *others])}"
    return Section(title, blocks, name=f"{first.sweep.workload}-grid")


def _leader(point: Standings) -> str:
    return " = ".join(sorted(entry.name for entry in leaders(point.ranked)))


def _wins(points: Sequence[Standings]) -> Finding:
    firsts = [leaders(point.ranked) for point in points]
    names = [first[0].name for first in firsts if len(first) == 1]
    ordered = sorted(dict.fromkeys(names), key=names.count, reverse=True)
    if ordered and names.count(ordered[0]) == len(points):
        text = f"{ordered[0]}, at each of {counted(len(points), 'point')}."
    else:
        parts = [f"{name} at {names.count(name)}" for name in ordered]
        parts += [f"a tie at {len(points) - len(names)}"] * (len(names) < len(points))
        text = f"Of {counted(len(points), 'point')}: {listed(parts)}."
    return Finding("Fastest backend, with transfers", text)


def _fastest(slices: Sequence[Curves], values: Sequence[Setting]) -> Table:
    def cell(point: Standings | None) -> Cell:
        if point is None or not point.ranked:
            return Cell("–")
        first, *tied = leaders(point.ranked)
        total_s = first.total.median_s
        time = marked(seconds(total_s), first.row.extrapolated)
        return Cell(time, _leader(point), total_s, colour="" if tied else first.colour)

    lines = [
        Line([curves.where, *(cell(curves.points.get(value)) for value in values)])
        for curves in slices
    ]
    columns = [Column(slices[0].place(value), unit="s") for value in values]
    note = "Under each time is the row that took it, and = joins rows that tie."
    if any(row.extrapolated for row in slices[0].run.rows):
        note += f" {EXTRAPOLATED_LEGEND}."
    title = "The fastest backend's total time with transfers, at each point"
    return Table("fastest", title, [Column("At", left=True), *columns], lines, note)
