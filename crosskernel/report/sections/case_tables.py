"""The tables of one case. Each title names the case, since a table may be copied out alone."""

from dataclasses import replace

from ...record.schema import FAILURES
from ...system.memory import format_bytes
from ..analysis.details import interval, remarks
from ..analysis.gaps import names
from ..analysis.standings import Entry, Standings
from ..document import Cell, Column, Line, Table
from ..wording import INTRINSICS, figure, marked, percent, seconds, share_of
from .cells import (
    ONCE_NOTE,
    count_cell,
    error_cell,
    error_note,
    extrapolation_note,
    intrinsics_note,
    joined,
    lines_cell,
    name_cell,
    once_cell,
    speedup_cell,
    time_cell,
)

_ROW = Column("Row", left=True)
_LINES = Column("Lines", unit="lines")
_ERROR = Column("Error", "limit")
_PHASES = [
    Column("Upload", unit="s"),
    Column("Compute", unit="s"),
    Column("Download", unit="s"),
    Column("Kernels", "alone", unit="s"),
]


def results_table(standings: Standings) -> Table | None:
    entries = standings.timed + standings.untimed
    if not entries:
        return None
    split = any(entry.row.device == "gpu" for entry in standings.timed)
    native = any(entry.row.total_native for entry in standings.timed)
    columns = [
        _ROW,
        Column("Rank"),
        Column("Total", "95% interval", unit="s"),
        *([Column("Native", "total", unit="s")] if native else []),
        Column("Speed-up"),
        *(_PHASES if split else []),
        Column("Copy share", "FMA share"),
        _LINES,
        _ERROR,
        Column("Outcome", "met"),
    ]
    baseline = standings.baseline
    note = joined(
        "The total runs from host arrays to host arrays, and it alone ranks.",
        "Native is the same with the library's usual copies." if native else "",
        "“=” marks a row that ties with another." if standings.ties() else "",
        "Peers are libraries, timed the same way and not ranked." if standings.peers else "",
        f"Speed-ups are against {baseline.label}." if baseline else "",
        "Shares are of the ceilings of the row's own device.",
        error_note(entries),
        intrinsics_note(entries),
        extrapolation_note(standings.timed),
    )
    lines = [_result(entry, standings, split, native) for entry in entries]
    return Table("results", f"Results for {standings.title}", columns, lines, note)


def _result(entry: Entry, standings: Standings, split: bool, native: bool) -> Line:
    row, phases = entry.row, entry.row.phases
    failed = row.outcome in FAILURES
    total = Cell("not timed")
    if entry.timed:
        bounds = marked(interval(entry.total), row.extrapolated)
        total = replace(time_cell(entry, entry.total.median_s), detail=bounds, strong=True)
    parts_s = [
        phases.upload.median_s if phases else None,
        entry.compute.median_s if entry.compute else None,
        phases.download.median_s if phases else None,
        row.kernel_s,
    ]
    native_s = row.total_native.median_s if row.total_native else None
    inputs = "" if row.check is None else "2 inputs" if row.second_input else "1 input"
    copy, fma = (
        share_of(share, row.extrapolated) if share else ""
        for share in (row.copy_share, row.fma_share)
    )
    cells: list[Cell | str] = [
        name_cell(entry),
        standings.rank_text(entry),
        total,
        *([time_cell(entry, native_s)] if native else []),
        speedup_cell(entry, standings),
        *(time_cell(entry, part_s) for part_s in parts_s if split),
        Cell(copy, fma, row.copy_share),
        lines_cell(entry),
        error_cell(entry),
        Cell(row.outcome, inputs, bad=failed),
    ]
    first = standings.rank(entry) == 1
    return Line(cells, remarks(entry), "failed" if failed else "first" if first else "plain")


def stages_table(standings: Standings) -> Table | None:
    entries = [entry for entry in standings.timed if entry.row.stages_s]
    if not entries:
        return None
    stages = list(dict.fromkeys(stage for entry in entries for stage in entry.row.stages_s))

    def cell(entry: Entry, stage: str) -> Cell:
        stages_s = entry.row.stages_s
        if not stages_s.get(stage):
            return Cell()
        share = percent(stages_s[stage] / sum(stages_s.values()))
        return replace(time_cell(entry, stages_s[stage]), detail=share)

    whole = [entry for entry in standings.ranked if entry not in entries]
    note = joined(
        "Stages are summed over the steps of one more call, which waits for the device after each."
        " They have no interval, and need not add up to compute. An empty cell is a stage that the"
        " row does not time apart.",
        f"No stages were timed apart in {names(whole)}." if whole else "",
        extrapolation_note(entries),
    )
    return Table(
        "stages",
        f"Stages of {standings.title}",
        [_ROW, *(Column(stage, "share", unit="s") for stage in stages)],
        [Line([name_cell(entry), *(cell(entry, stage) for stage in stages)]) for entry in entries],
        note,
    )


def costs_table(standings: Standings) -> Table | None:
    entries, baseline = standings.timed, standings.effort_baseline
    columns = [
        _ROW,
        Column("Relative effort"),
        Column("Speed-up over effort"),
        Column("Compile", "cache", unit="s"),
        Column("Run once", unit="s"),
        Column("Launches"),
        Column("Device memory", unit="bytes"),
        Column("Energy", unit="J"),
        Column("Compute rate", f"G {standings.case.item_name}/s", unit="1/s"),
    ]
    every = (_costs(entry, standings) for entry in entries)
    cells = [line for line in every if any(cell.text for cell in line[1:])]
    used = [i for i in range(len(columns)) if any(line[i].text for line in cells)]
    if len(used) < 2:
        return None
    notes = {
        1: f"Relative effort is a row's lines over those of {baseline.name if baseline else ''};"
        " its speed-up is divided by that, after Funk et al. (2005).",
        3: "Compile time is one first call minus a warm one, so it has no interval.",
        4: ONCE_NOTE,
        6: "Device memory is the peak of the first call.",
        7: "Energy is the GPU board's over one call with transfers. It leaves out the CPU's.",
    }
    return Table(
        "costs",
        f"Effort and other costs for {standings.title}",
        [columns[i] for i in used],
        [Line([line[i] for i in used]) for line in cells],
        joined(
            *(notes.get(i, "") for i in used),
            intrinsics_note(entries) if 1 in used else "",
            extrapolation_note(entries),
        ),
    )


def _costs(entry: Entry, standings: Standings) -> list[Cell]:
    row = entry.row
    relative, productivity = standings.relative_effort(entry), standings.productivity(entry)
    estimated = standings.speedup_extrapolated(entry)
    compile_s, peak, energy_j = entry.compile_s, row.peak_device_bytes, row.energy_j
    items = standings.items_per_s(entry)
    # Neither is scaled up with the times.
    part = "of the part" if row.extrapolated else ""
    return [
        name_cell(entry),
        Cell(figure(relative) + INTRINSICS * entry.intrinsics, value=relative)
        if relative
        else Cell(),
        Cell(marked(figure(productivity), estimated), "", productivity) if productivity else Cell(),
        Cell()
        if compile_s is None
        else Cell(seconds(compile_s), row.compile_cache or "", compile_s),
        once_cell(entry),
        Cell() if row.launches is None else count_cell(row.launches, part),
        Cell() if peak is None else Cell(format_bytes(peak), part, peak),
        Cell(marked(f"{figure(energy_j)} J", row.extrapolated), "", energy_j)
        if energy_j
        else Cell(),
        Cell(marked(figure(items / 1e9), row.extrapolated), "", items) if items else Cell(),
    ]
