"""What a sweep over size or a parameter shows."""

import itertools
from collections.abc import Sequence

from ....record.schema import Setting
from ....system.memory import format_bytes
from ...analysis.standings import Entry, leaders
from ...analysis.studies import payback
from ...analysis.studies.crossover import Crossover, crossovers
from ...analysis.studies.series import Curve, Curves, Sample, ratio_with_interval, shown
from ...document import Block, Cell, Chart, Column, Finding, Findings, Line, Section, Table
from ...wording import EXTRAPOLATED_LEGEND, listed, marked, seconds, times

_MOST_COLUMNS = 8


def sweep_section(curves: Curves) -> Section:
    found = crossovers(curves) if curves.sweep.is_size else []
    findings = [*_fastest(curves), *(_crossing(c, curves) for c in found)]
    if curves.sweep.is_size and curves.rivals and not curves.baseline:
        text = "There is none to find, since no right row was timed on the CPU."
        findings.append(Finding("Crossover", text))
    blocks: list[Block] = [Findings(findings)]
    if curves.all:
        blocks += [*_charts(curves, found), *_totals(curves), *_paybacks(curves)]
    shapes = list(dict.fromkeys(point.case.shape for point in curves.points.values()))
    span = f"From {shapes[0]} to {shapes[-1]}" if len(shapes) > 1 else "".join(shapes)
    return Section(curves.title, blocks, subtitle=span, name=f"{curves.sweep.workload}-sweep")


def _whole_points(curves: Curves) -> list[Setting]:
    """Without those added to narrow a crossover, which have only a few rows."""
    return [
        value
        for value, point in curves.points.items()
        if {(e.row.backend, e.row.variant) for e in point.entries} >= {c.key for c in curves.all}
    ]


def _leads(curves: Curves) -> list[tuple[tuple[str, ...], list[Setting]]]:
    """Runs of neighbouring points with the same fastest rows."""

    def names(value: Setting) -> tuple[str, ...]:
        return tuple(sorted(entry.name for entry in leaders(curves.points[value].ranked)))

    runs = itertools.groupby(_whole_points(curves), names)
    return [(fastest, list(values)) for fastest, values in runs if fastest]


def _fastest(curves: Curves) -> list[Finding]:
    parts = []
    for names, values in _leads(curves):
        who = names[0] if len(names) == 1 else f"a tie of {listed(names)}"
        if len(values) > 2 and not isinstance(values[0], str):
            parts.append(f"{who} from {curves.place(values[0])} to {shown(values[-1])}")
        else:
            parts.append(f"{who} at {curves.sweep.over} = {listed(map(shown, values))}")
    if not parts:
        return []
    text = "; ".join(parts)
    text = text.replace("a tie", "A tie", 1) if text.startswith("a tie") else text
    return [Finding("Fastest backend, with transfers", f"{text}.")]


def _crossing(crossover: Crossover, curves: Curves) -> Finding:
    own, base = crossover.pairs[-1]
    rival, smallest = f"{base.entry.name} ({base.entry.place})", crossover.pairs[0][0].value

    def size(number: float) -> str:
        return f"{number:,.0f}"

    if crossover.first_win is None:
        text = f"No crossover in range: it does not beat {rival} at {curves.place(own.value)}"
        if wins := crossover.wins:
            text += f", although it does at {listed(map(size, wins))}."
        else:
            text += f", nor at any size down to {shown(smallest)}."
    elif crossover.last_short is None:
        text = (
            f"It beats {rival} at every size, so any crossover is below {curves.place(smallest)}."
        )
    else:
        first = crossover.first_winner
        inputs = format_bytes(first.standings.case.upload_bytes)
        text = f"It beats {rival} from {curves.place(first.value)} ({inputs} of input). "
        if crossover.last_loss and crossover.estimate:
            near = size(float(f"{crossover.estimate:.2g}"))
            text += f"The crossover is between {size(crossover.last_loss)} and that, near {near}."
        else:
            text += "At smaller sizes it is never clearly slower."
    text += (
        f" At the largest size it is {ratio_with_interval(base.entry.total, own.entry.total)} "
        "as fast."
    )
    if crossover.extrapolated:
        text += " This rests on extrapolated times."
    return Finding(crossover.curve.label, text)


def _charts(curves: Curves, found: Sequence[Crossover]) -> list[Chart]:
    from ...charts.sweep import totals_chart

    leads = _leads(curves)
    title = f"Total time over {curves.sweep.over}"
    if leads:
        names, values = leads[-1]
        where = "at every point" if len(leads) == 1 else f"at {curves.place(values[-1])}"
        verb = "is fastest" if len(names) == 1 else "tie for fastest"
        title = f"Of the backends, {listed(names)} {verb} {where}"
    totals = totals_chart(curves, title)
    return [totals, _speedups(curves, found)] if curves.baseline and curves.rivals else [totals]


def size_chart(curves: Curves) -> Chart:
    """The one chart of a sweep over size: speed-ups where a GPU ran, or else times."""
    return _charts(curves, crossovers(curves))[-1]


def _speedups(curves: Curves, found: Sequence[Crossover]) -> Chart:
    from ...charts.sweep import speedups_chart

    baseline = curves.baseline_name
    title = f"Speed-up over {baseline}"
    if winners := [crossover for crossover in found if crossover.first_win]:
        least = min(crossover.first_win or 0 for crossover in winners)
        first = [crossover for crossover in winners if crossover.first_win == least]
        who = listed(crossover.curve.entry.name for crossover in first)
        title = f"{who} {'beat' if first[1:] else 'beats'} {baseline}"
        title += f" from {curves.place(int(least))}"
        title += ", the smallest size tried" * all(c.last_short is None for c in first)
        title += " (extrapolated)" * any(crossover.extrapolated for crossover in first)
    elif found:
        title = f"No backend overtakes {baseline} in this range"
    return speedups_chart(curves, title)


def _totals(curves: Curves) -> list[Table]:
    def cell(curve: Curve, value: Setting) -> Cell:
        if (sample := curve.at(value)) is None:
            return Cell("–")
        entry, point = sample.entry, sample.standings
        speedup, total_s = point.speedup(entry), entry.total.median_s
        detail = marked(times(speedup), point.speedup_extrapolated(entry)) if speedup else ""
        text = marked(seconds(total_s), entry.row.extrapolated)
        return Cell(text, detail, total_s, strong=point.rank(entry) == 1)

    note = "The fastest backend is bold, and a dash is a row that was not timed."
    if curves.baseline:
        note = f"Under each time is its speed-up over {curves.baseline_name}. {note}"
    if any(sample.entry.row.extrapolated for curve in curves.all for sample in curve.samples):
        note += f" {EXTRAPOLATED_LEGEND}."
    values = _whole_points(curves)
    return [
        Table(
            "totals",
            f"Total time with transfers, by {curves.sweep.over}",
            [Column("Row", left=True), *(Column(shown(value), unit="s") for value in part)],
            [
                Line([Cell(c.label, colour=c.entry.colour), *(cell(c, value) for value in part)])
                for c in curves.all
            ],
            note,
        )
        for part in (values[at : at + _MOST_COLUMNS] for at in range(0, len(values), _MOST_COLUMNS))
    ]


def _paybacks(curves: Curves) -> list[Table]:
    values = _whole_points(curves)
    base = curves.baseline.at(values[-1]) if curves.baseline and values else None
    if base is None:
        return []
    serial = next((entry for entry in base.standings.ranked if entry.row.threads == 1), None)
    lines = [_payback(c, own, base, serial) for c in curves.rivals if (own := c.at(base.value))]
    step = base.standings.case.step_name
    columns = [
        Column("Row", left=True),
        Column("Speed-up", "over one thread" if serial else ""),
        Column("Transfers", unit="s"),
        Column("Steps to repay them", "interval"),
        Column("Compiling", unit="s"),
        Column("Calls to repay it", "interval"),
    ]
    note = (
        f"Against {base.entry.label}. A step is one {step} on data that stays on the device, and "
        "a call includes its transfers. Where a step or a call is not clearly faster, no number of "
        "them repays anything."
    )
    title = f"What repays the costs that are paid once, at {curves.place(base.value)}"
    return [Table("payback", title, columns, lines, note)] if lines else []


def _payback(curve: Curve, own: Sample, base: Sample, serial: Entry | None) -> Line:
    rough = own.standings.speedup_extrapolated(own.entry)

    def cost(time_s: float | None) -> Cell:
        return Cell("–") if time_s is None else Cell(seconds(time_s), value=time_s)

    def count(found: payback.Count | None, cost_s: float | None) -> Cell:
        if found is None:
            return Cell("–" if cost_s is None else "never")
        interval = f"{found.least:,} to {found.most:,}" if found.least != found.most else ""
        return Cell(marked(f"{found.likely:,}", rough), interval, found.likely)

    total_s = own.entry.total.median_s
    speedup = base.entry.total.median_s / total_s
    over_one = ""
    if serial:
        estimated = own.entry.row.extrapolated or serial.row.extrapolated
        over_one = marked(times(serial.total.median_s / total_s), estimated)
    transfers_s, compile_s = payback.transfers_s(own), payback.compile_s(curve)
    return Line(
        [
            Cell(curve.label, colour=curve.entry.colour),
            Cell(marked(times(speedup), rough), over_one, speedup),
            cost(transfers_s),
            count(payback.steps_to_repay_transfers(own, base), transfers_s),
            cost(compile_s),
            count(payback.calls_to_repay_compiling(curve, own, base), compile_s),
        ]
    )
