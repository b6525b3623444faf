"""How near each case comes to what its device can do: a roofline for the GPU and for the CPU."""

from collections.abc import Iterator
from functools import partial

from ...record.schema import Ceilings, DeviceKind, Processor, Run
from ..analysis.collection import Cohort, Collection
from ..analysis.standings import Entry, Standings
from ..charts.canvas import clipped
from ..charts.roofline import HEIGHT_PT, Stack, draw_roofline
from ..document import Block, Cell, Chart, Column, Line, Paragraph, Section, Table
from ..wording import EXTRAPOLATED, figure, marked, rate, sentence, share_of
from .cells import extrapolation_note, joined

_MOST_NAMED = 8  # With more cases, the chart has room only for a number and a marker each.

_ABOUT = (
    "A case's rate is the least work that it needs over the kernels' time (on the CPU, the total)."
    " The roof is the lower of two ceilings measured on that device: a copy, times the case's"
    " operations a byte, and a loop of multiply-adds (FMA). Work other than those, such as"
    " comparisons and sines, is in neither, so a row far below the roof may have little to gain."
)


def roofline_sections(collection: Collection) -> Iterator[Section]:
    devices: tuple[DeviceKind, ...] = ("gpu", "cpu")
    for cohort in collection.cohorts:
        blocks = [block for device in devices for block in _blocks(cohort, device, collection)]
        if blocks:
            blocks.sort(key=lambda block: isinstance(block, Table))
            setting = cohort.setting if len(collection.cohorts) > 1 else ""
            yield Section("Roofline", [Paragraph(_ABOUT), *blocks], setting, "roofline")


def _processor(run: Run, device: DeviceKind) -> Processor | None:
    return run.machine.gpu if device == "gpu" else run.machine.cpu


def _share(entry: Entry) -> float:
    """Of the roof. The lower ceiling is the one of which the row has the larger share."""
    return max(entry.row.copy_share or 0, entry.row.fma_share or 0)


def _best(standings: Standings, device: DeviceKind) -> list[Entry]:
    """Each backend's highest row, the highest first."""
    rated = (e for e in standings.ranked if e.row.device == device and _share(e))
    best = {entry.row.backend: entry for entry in sorted(rated, key=_share)}
    return sorted(best.values(), key=_share, reverse=True)


def _blocks(cohort: Cohort, device: DeviceKind, collection: Collection) -> list[Block]:
    processors = [p for run in cohort.runs if (p := _processor(run, device))]
    measured = [processor.ceilings for processor in processors if processor.ceilings]
    cases = [standings for standings in cohort.cases if _best(standings, device)]
    if not (measured and cases):
        return []
    where = f"the {device.upper()}, {processors[0].name}"
    numbered = len(cases) > _MOST_NAMED
    stacks, lines, absent, retyped = [], [], [], []
    for number, standings in enumerate(cases, 1):
        entries, name = _best(standings, device), collection.name(standings)
        lines.append(_line(f"{number}. {name}" if numbered else name, standings, entries[0]))
        drawn = [entry for entry in entries if entry.row.flops_per_s][: 1 if numbered else None]
        if any(standings.case.dtype in ceilings.typed_flops_per_s for ceilings in measured):
            retyped.append(standings)
        elif drawn and standings.case.bytes_per_step:
            short = name if len(cohort.workloads) > 1 else standings.case.name
            estimated = any(entry.row.extrapolated for entry in drawn)
            stacks.append(
                Stack(
                    marked(str(number) if numbered else clipped(short), estimated), standings, drawn
                )
            )
        else:
            absent.append(standings)
    columns = [
        Column("Case", left=True),
        Column("Operations a byte"),
        Column("Lower ceiling", left=True),
        Column("Highest row", left=True),
        Column("Bandwidth", unit="bytes/s"),
        Column("Arithmetic", unit="FLOP/s"),
        Column("Share of roof"),
    ]
    note = joined(
        "Each share is of the ceiling measured in that case's own run. Kernel times have"
        " no interval, so the highest row may not be clearly the fastest.",
        extrapolation_note(_best(standings, device)[0] for standings in cases),
    )
    table = Table(f"{device}-rates", f"Rates on {where}", columns, lines, note)
    if not stacks:
        return [table]
    roof = Ceilings(
        copy_bytes_per_s=max(ceilings.copy_bytes_per_s for ceilings in measured),
        flops_per_s=max(ceilings.flops_per_s for ceilings in measured),
    )
    note = joined(
        f"The highest row of each {'case' if numbered else 'backend'} on {where}.",
        "Hollow markers are simple code.",
        "Numbers are those of the cases in the table." if numbered else "",
        "The roof is the highest that any of the runs measured." if len(measured) > 1 else "",
        f"Not drawn, as the roof is float32's: {collection.names(retyped)}." if retyped else "",
        f"Not drawn, having no count of operations: {collection.names(absent)}." if absent else "",
        f"{EXTRAPOLATED} marks a case in which some rate is extrapolated."
        if any(stack.label.startswith(EXTRAPOLATED) for stack in stacks)
        else "",
        "For rows above the roof, see the remarks in the table."
        if any(_share(stack.entries[0]) > 1 for stack in stacks)
        else "",
    )
    draw = partial(draw_roofline, stacks=stacks, ceilings=roof)
    return [Chart(device, _title(stacks, device, collection), note, HEIGHT_PT, draw), table]


def _title(stacks: list[Stack], device: DeviceKind, collection: Collection) -> str:
    def reach(stack: Stack) -> str:
        entry = stack.entries[0]
        share = share_of(_share(entry), entry.row.extrapolated)
        return f"{share} of the roof in {collection.name(stack.standings)}"

    ordered = sorted(stacks, key=lambda stack: _share(stack.entries[0]))
    span = (
        reach(stacks[0])
        if len(stacks) == 1
        else f"from {reach(ordered[0])} to {reach(ordered[-1])}"
    )
    return f"On the {device.upper()}, the highest row reaches {span}"


def _line(name: str, standings: Standings, entry: Entry) -> Line:
    case, row, share = standings.case, entry.row, _share(entry)

    def rated(per_s: float | None, unit: str) -> Cell:
        return (
            Cell(marked(rate(per_s, unit), row.extrapolated), value=per_s) if per_s else Cell("–")
        )

    intensity = case.flops_per_step / case.bytes_per_step if case.bytes_per_step else 0
    return Line(
        [
            name,
            Cell(figure(intensity), value=intensity) if intensity else "–",
            "copy" if share == row.copy_share else "FMA",
            Cell(entry.name, colour=entry.colour),
            rated(row.bytes_per_s, "B"),
            rated(row.flops_per_s, "FLOP"),
            Cell(share_of(share, row.extrapolated), value=share, strong=True),
        ],
        [sentence(f"{entry.name}: {text}") for text in (*row.notes, *row.warnings) if share > 1],
    )
