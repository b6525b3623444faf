"""What a sweep over size or a parameter shows."""

from collections.abc import Sequence
from dataclasses import replace

from ....record.schema import Setting
from ...analysis.standings import leaders
from ...analysis.studies.crossover import Crossover, crossovers
from ...analysis.studies.series import Curve, Curves
from ...document import Block, Cell, Chart, Column, Finding, Findings, Line, Section, Table
from ...wording import EXTRAPOLATED_LEGEND, listed, marked, seconds, times
from .crossovers import crossover_table, first_to_win, payback_tables, with_plain_copies

_MOST_COLUMNS = 7


def sweep_section(curves: Curves) -> Section:
    found = crossovers(curves) if curves.sweep.is_size else []
    findings = _fastest(curves)
    if found:
        text = f"{first_to_win(found, curves)}. {with_plain_copies(found)}"
        findings.append(Finding("Crossover", text.strip()))
    elif curves.sweep.is_size and curves.rivals and not curves.baseline:
        text = "There is none to find, since no right row was timed on the CPU."
        findings.append(Finding("Crossover", text))
    blocks: list[Block] = [Findings(findings)]
    if curves.all:
        blocks += [*_charts(curves, found), *_totals(curves)]
        blocks += [crossover_table(found, curves)] if found else []
        blocks += (t for last in curves.whole[-1:] for t in payback_tables(curves, last))
    shapes = list(dict.fromkeys(point.case.shape for point in curves.points.values()))
    span = f"From {shapes[0]} to {shapes[-1]}" if len(shapes) > 1 else "".join(shapes)
    return Section(curves.title, blocks, subtitle=span, name=f"{curves.sweep.workload}-sweep")


def _leads(curves: Curves) -> list[tuple[list[str], list[Setting]]]:
    """The fewest runs of neighbouring points, each with the rows that none beats all along it.

    Runs overlap where their rows tie.
    """
    values = curves.whole
    ahead = {v: sorted(entry.name for entry in leaders(curves.points[v].ranked)) for v in values}
    runs: list[tuple[list[str], list[Setting]]] = []
    for value in reversed(values):
        if runs and (kept := [name for name in runs[0][0] if name in ahead[value]]):
            runs[0] = kept, [value, *runs[0][1]]
        else:
            runs.insert(0, (ahead[value], [value]))
    for names, own in runs:
        for value in values[values.index(own[-1]) + 1 :]:
            if not set(names) <= set(ahead[value]):
                break
            own.append(value)
    return [(names, values) for names, values in runs if names]


def _fastest(curves: Curves) -> list[Finding]:
    parts, over, words = [], curves.sweep.over, curves.brief
    for names, values in _leads(curves):
        if len(values) > 2 and not isinstance(values[0], str):
            parts.append(f"{listed(names)} from {over} = {words(values[0])} to {words(values[-1])}")
        else:
            parts.append(f"{listed(names)} at {over} = {listed(map(words, values))}")
    return [Finding("Fastest or tied, with transfers", f"{'; '.join(parts)}.")] if parts else []


def _charts(curves: Curves, found: Sequence[Crossover]) -> list[Chart]:
    from ...charts.sweep import totals_chart

    title = f"Total time over {curves.sweep.over}"
    if points := [value for value in curves.whole if curves.points[value].ranked]:
        names = [entry.name for entry in leaders(curves.points[points[-1]].ranked)]
        verb = "is fastest" if len(names) == 1 else "tie for fastest"
        title = f"Of the backends, {listed(names)} {verb} at {curves.place(points[-1])}"
    totals = totals_chart(curves, title)
    return [totals, _speedups(curves, found)] if curves.baseline and curves.rivals else [totals]


def size_chart(curves: Curves) -> Chart:
    """The one chart of a sweep over size: speed-ups where a GPU ran, or else times."""
    chart, rows = _charts(curves, crossovers(curves))[-1], curves.timed_rows
    if warned := sum(bool(row.warnings) for row in rows):
        doubt = f"The full report has a caution on {warned} of the {len(rows)} times."
        return replace(chart, note=f"{chart.note} {doubt}")
    return chart


def _speedups(curves: Curves, found: Sequence[Crossover]) -> Chart:
    from ...charts.sweep import speedups_chart

    # The first to win need not be among the curves that are drawn, so the title names no row.
    title = first_to_win(found, curves, "A GPU") if found else ""
    chart = speedups_chart(curves, title or f"Speed-up over {curves.baseline_name}")
    return replace(chart, note=f"{with_plain_copies(found)} {chart.note}".strip())


def _totals(curves: Curves) -> list[Table]:
    def cell(curve: Curve, value: Setting) -> Cell:
        if (sample := curve.at(value)) is None:
            return Cell("–")
        entry, point = sample.entry, sample.standings
        speedup, total_s = point.speedup(entry), entry.total.median_s
        detail = marked(times(speedup), point.speedup_extrapolated(entry)) if speedup else ""
        text = marked(seconds(total_s), entry.row.extrapolated)
        return Cell(text, detail, total_s, strong=point.rank(entry) == 1)

    def name(curve: Curve) -> Cell:
        return Cell(
            curve.entry.name, str(curve.entry.row.device).upper(), colour=curve.entry.colour
        )

    note = "The fastest backend is bold, and a dash is a row that was not timed."
    if curves.baseline:
        note = f"Under each time is its speed-up over {curves.baseline_name}. {note}"
    if any(row.extrapolated for row in curves.timed_rows):
        note += f" {EXTRAPOLATED_LEGEND}."
    values = curves.whole
    return [
        Table(
            "totals",
            f"Total time with transfers, by {curves.sweep.over}",
            [Column("Row", left=True), *(Column(curves.brief(v), unit="s") for v in part)],
            [Line([name(c), *(cell(c, value) for value in part)]) for c in curves.all],
            note,
        )
        for part in (values[at : at + _MOST_COLUMNS] for at in range(0, len(values), _MOST_COLUMNS))
    ]
