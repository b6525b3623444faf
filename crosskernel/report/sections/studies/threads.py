"""What a sweep over threads shows: the CPU's scaling, and speed-ups over one thread and all."""

from ....record.statistics import beats
from ...analysis.studies.series import Curve, Curves, Sample, ratio_with_interval
from ...document import Block, Cell, Column, Finding, Findings, Line, Section, Table
from ...wording import EXTRAPOLATED_LEGEND, counted, marked, percent, seconds, times


def threads_section(curves: Curves) -> Section:
    scaling = [curve for curve in curves.all if len(curve.samples) > 1]
    findings = list(map(_scaling, scaling))
    cores = curves.run.machine.cpu.cores
    if any(int(str(value)) > cores for value in curves.points):
        text = f"Points above {counted(cores, 'thread')} have more threads than cores."
        findings.append(Finding("Oversubscribed", text, alert=True))
    blocks: list[Block] = [Findings(findings)]
    if scaling:
        from ...charts.sweep import scaling_chart

        shown = curves.baseline if curves.baseline in scaling else scaling[0]
        assert shown is not None
        few, many = shown.samples[0], shown.samples[-1]
        gain = marked(times(_gain(few, many)), _rough(few, many))
        title = f"{shown.entry.name} is {gain} as fast on {_threads(many)} as on {few.value}"
        blocks += [scaling_chart(curves, scaling, title), _by_threads(scaling)]
    if curves.baseline in scaling:
        blocks.append(_against_both(curves))
    shape = next((point.case.shape for point in curves.points.values()), "")
    return Section(curves.title, blocks, subtitle=shape, name=f"{curves.sweep.workload}-threads")


def _threads(sample: Sample) -> str:
    return counted(int(sample.number), "thread")


def _gain(slow: Sample, fast: Sample) -> float:
    return slow.entry.total.median_s / fast.entry.total.median_s


def _rough(*samples: Sample) -> bool:
    return any(sample.entry.row.extrapolated for sample in samples)


def _scaling(curve: Curve) -> Finding:
    few, many = curve.samples[0], curve.samples[-1]
    ratio = ratio_with_interval(few.entry.total, many.entry.total)
    text = f"On {_threads(many)} it is {ratio} as fast as on {few.value}"
    if beats(many.entry.total, few.entry.total):
        text += f", an efficiency of {percent(_gain(few, many) * few.number / many.number)}."
    else:
        text += ", which is no clear gain."
    totals = [sample.entry.total for sample in curve.samples]
    enough = next(s for s in curve.samples if not any(beats(t, s.entry.total) for t in totals))
    if enough not in (few, many):
        text += f" No number of threads is clearly faster than {enough.value}."
    if _rough(few, many):
        text += " This rests on extrapolated times."
    return Finding(curve.entry.name, text)


def _time(sample: Sample) -> Cell:
    total_s = sample.entry.total.median_s
    return Cell(marked(seconds(total_s), _rough(sample)), value=total_s)


def _ratio(slow: Sample, fast: Sample) -> Cell:
    gain = _gain(slow, fast)
    return Cell(marked(times(gain), slow is not fast and _rough(slow, fast)), value=gain)


def _by_threads(scaling: list[Curve]) -> Table:
    lines = []
    for curve in scaling:
        few = curve.samples[0]
        for sample in curve.samples:
            efficiency = _gain(few, sample) * few.number / sample.number
            name = Cell(curve.entry.name, colour=curve.entry.colour)
            share = Cell(percent(efficiency), value=efficiency)
            lines.append(Line([name, str(sample.value), _time(sample), _ratio(few, sample), share]))
    columns = [Column("Row", left=True), Column("Threads"), Column("Total", unit="s")]
    columns += [Column("Speed-up"), Column("Efficiency")]
    note = "Speed-up is over the same row's fewest threads, and efficiency is that per thread."
    return Table("scaling", "Time by threads", columns, lines, _with_legend(note, scaling))


def _against_both(curves: Curves) -> Table:
    assert curves.baseline is not None
    few, many = curves.baseline.samples[0], curves.baseline.samples[-1]
    lasts = sorted((c.samples[-1] for c in curves.all), key=lambda s: s.entry.total.median_s)
    lines = [
        Line([Cell(_label(s), colour=s.entry.colour), _time(s), _ratio(few, s), _ratio(many, s)])
        for s in lasts
    ]
    columns = [Column("Row", left=True), Column("Total", unit="s")]
    columns += [Column(f"Over {_threads(few)}"), Column(f"Over {_threads(many)}")]
    title = f"Speed-ups over {curves.baseline.entry.name}"
    return Table("speed-ups", title, columns, lines, _with_legend("With transfers.", curves.all))


def _label(sample: Sample) -> str:
    """By the threads that it was given, as in the other table, and not those that it kept busy."""
    entry = sample.entry
    return f"{entry.name} (CPU, {_threads(sample)})" if entry.row.device == "cpu" else entry.label


def _with_legend(note: str, curves: list[Curve]) -> str:
    rough = any(_rough(*curve.samples) for curve in curves)
    return f"{note} {EXTRAPOLATED_LEGEND}." if rough else note
