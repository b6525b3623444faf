"""How near each model comes to what its device can do."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from ...record.statistics import LEAST_RATIO
from ..analysis.collection import grouped
from ..analysis.gaps import names
from ..analysis.standings import Entry, Standings
from ..charts.canvas import MOST_SERIES, clipped
from ..charts.roofline import HEIGHT_PT, Roof, draw_roofline, intensity
from ..document import Block, Cell, Chart, Column, Line, Table
from ..wording import listed, marked, rate, sentence, share_of
from .cells import extrapolation_note, joined

_CASES_A_CHART = 3
# A limit is itself a measurement, so a row may pass it a little. One that is further above is
# bound by something that its run did not measure: the cache, or tensor cores in an older record.
_MOST_SHARE = 1.25


def roof_share(entry: Entry) -> float:
    """The roof is the lower of two limits: the one of which the row has the larger share."""
    row = entry.row
    return max(row.copy_share or 0, row.tensor_share or row.fma_share or 0)


def _best(standings: Standings) -> list[Entry]:
    """Each model's highest rate, the highest first."""
    rated = [entry for entry in standings.ranked if roof_share(entry)]
    rated.sort(key=lambda entry: entry.row.bytes_per_s or 0, reverse=True)
    models = grouped(rated, lambda entry: entry.name if entry.function else entry.row.backend)
    return [entries[0] for entries in models.values()]


def _name(standings: Standings, cases: Sequence[Standings]) -> str:
    """No longer than it must be to tell these cases apart."""
    case, workloads = standings.case, [other.case.workload for other in cases]
    if workloads.count(case.workload) == 1:
        return standings.workload_title
    return f"{case.workload} {case.name}" if len(set(workloads)) > 1 else case.name


def roofline_charts(cases: Sequence[Standings]) -> Iterator[Block]:
    """The cases are from one machine. Those of a chart are far apart, to leave room for names."""
    counted = (s for s in cases if intensity(s) and any(e.row.flops_per_s for e in _best(s)))
    ordered = sorted(counted, key=intensity)
    charts = math.ceil(len(ordered) / _CASES_A_CHART)
    for start in range(charts):
        if chart := _chart({_name(s, cases): s for s in ordered[start::charts]}):
            yield chart


def _chart(cases: dict[str, Standings]) -> Chart | None:
    drawn, above = {}, []
    for name, standings in cases.items():
        best = [entry for entry in _best(standings) if entry.row.flops_per_s][:MOST_SERIES]
        if entries := [entry for entry in best if roof_share(entry) <= _MOST_SHARE]:
            drawn[name] = standings, entries
        if beyond := [entry for entry in best if entry not in entries]:
            why = joined(*map(sentence, dict.fromkeys(beyond[0].row.notes)))
            why = f" ({why.rstrip('.')})" if why else ""
            above.append(f"{names(beyond)} in {name}{why}")
    if not drawn:
        return None
    reaches = [
        f"{share_of(roof_share(top), top.row.extrapolated)} of its roof in {name}"
        for name, (_, (top, *_)) in drawn.items()
    ]
    reaches[1:] = [text.replace(" of its roof", "", 1) for text in reaches[1:]]
    note = joined(
        "Each model's best rate, from the least work that the problem needs. Slopes are memory"
        " bandwidth and flats are multiply-adds, both as measured. Other work, such as"
        " comparisons, is not counted, so a case with no arithmetic is not shown.",
        f"Not drawn, since their run measured no roof that bounds them: {'; '.join(above)}."
        if above
        else "",
        extrapolation_note(entry for _, entries in drawn.values() for entry in entries),
    )
    labelled = {clipped(name): case for name, case in drawn.items()}
    draw = partial(draw_roofline, cases=labelled, roofs=_roofs(list(drawn.values())))
    title = f"The fastest code {'drawn ' * bool(above)}reaches {listed(reaches)}"
    return Chart("roofline", title, note, HEIGHT_PT, draw)


def _roofs(cases: Sequence[tuple[Standings, list[Entry]]]) -> list[Roof]:
    """Of each device and type that is drawn, and the tensor cores': the highest of each run's."""
    found: list[Roof] = []
    for standings, entries in cases:
        machine, dtype = standings.run.machine, standings.case.dtype
        for device in sorted({entry.row.device or "" for entry in entries}):
            processor = machine.gpu if device == "gpu" else machine.cpu
            if not (limits := processor and processor.ceilings):
                continue
            typed = limits.typed_flops_per_s.get(dtype)
            peaks = {device.upper() + f", {dtype}" * bool(typed): typed or limits.flops_per_s}
            for kind, peak in limits.tensor_flops_per_s.items():
                if kind != "float64" or dtype == kind:
                    peaks["Tensor, float64" if kind == "float64" else "Tensor cores"] = peak
            found += [Roof(name, limits.copy_bytes_per_s, peak) for name, peak in peaks.items()]
    alike = grouped(found, lambda roof: roof.name).values()
    return [max(roofs, key=lambda roof: roof.flops_per_s) for roofs in alike]


def rates_table(cases: Sequence[Standings]) -> Table | None:
    """With the cases that have no count of operations, and so no place in a chart."""
    tops = [
        (standings, entries[0])
        for standings in cases
        for entries in grouped(_best(standings), lambda entry: entry.row.device).values()
    ]
    columns = [
        Column("Case", left=True),
        Column("Implementation", left=True),
        Column("Bandwidth", unit="bytes/s"),
        Column("Arithmetic", unit="FLOP/s"),
        Column("Roof", left=True),
        Column("Share of it"),
    ]
    lines = [_line(f"{s.case.workload} {s.case.name}", entry) for s, entry in tops]
    note = extrapolation_note(entry for _, entry in tops)
    return Table("rates", "The highest rate on each device", columns, lines, note) if tops else None


def _line(name: str, entry: Entry) -> Line:
    row, share = entry.row, roof_share(entry)

    def rated(per_s: float | None, unit: str) -> Cell:
        text = marked(rate(per_s, unit), row.extrapolated) if per_s else "–"
        return Cell(text, value=per_s or None)

    arithmetic = "tensor cores" if row.tensor_share else "multiply-adds"
    roof = f"{(row.device or '').upper()} {'memory' if share == row.copy_share else arithmetic}"
    bounded = share <= _MOST_SHARE
    return Line(
        [
            name,
            Cell(entry.name, colour=entry.colour),
            rated(row.bytes_per_s, "B"),
            rated(row.flops_per_s, "FLOP"),
            roof if bounded else "not measured",
            Cell(share_of(share, row.extrapolated), value=share) if bounded else "–",
        ],
        [sentence(f"{entry.name}: {text}") for text in row.notes if share > LEAST_RATIO],
    )
