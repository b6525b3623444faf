"""The short report's tables, with one line for each row or case."""

from collections.abc import Sequence

from ...record.schema import FAILURES
from ..analysis.gaps import OUTCOMES, fastest_names, with_reason
from ..analysis.standings import Entry, Standings, champion, leaders, paths_differ, total_of
from ..analysis.verdict import faster_peers
from ..document import Cell, Column, Line, Table
from ..wording import sentence, shortfall
from .cells import (
    extrapolation_note,
    filled,
    intrinsics_note,
    joined,
    lines_cell,
    once_cell,
    speedup_cell,
    time_cell,
)


def overview_table(standings: Standings, elsewhere: Sequence[Entry] = ()) -> Table | None:
    """`elsewhere` are rows that a ladder shows. One stays if it leads or is the baseline."""
    kept = (*leaders(standings.ranked), standings.baseline)
    entries = [entry for entry in standings.timed if entry in kept or entry not in elsewhere]
    checking = standings.run.policy.check_only
    entries += [entry for entry in standings.untimed if checking or entry.row.outcome in FAILURES]
    if not entries:
        return None
    columns = [
        Column("Implementation", left=True),
        Column("On", left=True),
        Column("Rank"),
        Column("Total", unit="s"),
        Column("Speed-up"),
        Column("Compute", unit="s"),
        Column("Kernels", unit="s"),
        Column("Run once", unit="s"),
        Column("Lines", unit="lines"),
    ]
    lines = [_line(entry, standings) for entry in entries]
    hidden = any(entry not in entries for entry in standings.ranked)
    ranks = "Ranks also count the steps below." * hidden
    others = "A timed row with no rank uses another algorithm." * bool(standings.others)
    longer = any(e.compute and e.compute.median_s > 1.05 * e.total.median_s for e in entries)
    apart = "Compute is timed apart, and can exceed Total." * longer
    note = joined(ranks, others, apart, intrinsics_note(entries), extrapolation_note(entries))
    return filled(Table("results", f"Results for {standings.title}", columns, lines, note))


def _line(entry: Entry, standings: Standings) -> Line:
    row, failed = entry.row, entry.row.outcome in FAILURES
    remarks = [with_reason(OUTCOMES[row.outcome].capitalize(), entry)] if failed else []
    if entry.timed and row.check and not row.check.passed:
        remarks.append(sentence(f"Check not passed: {shortfall(row.check)}"))
    if row.searched:
        remarks.append("Its launch parameters came from crosskernel tune.")
    on_gpu = row.device == "gpu" and entry.compute
    place = entry.place if row.device == "cpu" or paths_differ(*standings.timed) else "GPU"
    cells: list[Cell | str] = [
        Cell(entry.name + " (stale)" * entry.stale, colour=entry.colour),
        place if row.device else "",
        "library" if entry.peer else standings.rank_text(entry),
        time_cell(entry, entry.total.median_s) if entry.timed else Cell(row.outcome, bad=failed),
        _speedup(entry, standings),
        time_cell(entry, entry.compute.median_s if on_gpu and entry.compute else None),
        time_cell(entry, row.kernel_s),
        once_cell(entry),
        lines_cell(entry),
    ]
    first = standings.rank(entry) == 1
    return Line(cells, remarks, "failed" if failed else "first" if first else "plain")


def _speedup(entry: Entry, standings: Standings) -> Cell:
    """On one line: "baseline" takes the place of its ratio."""
    cell = speedup_cell(entry, standings)
    return Cell(cell.detail or cell.text, value=cell.value)


def other_cases_table(cases: Sequence[Standings]) -> Table | None:
    """Cases of one machine that have no section of their own."""
    best = {standings: champion(standings.ranked) for standings in cases if standings.ranked}
    columns = [
        Column("Case", left=True),
        Column("Fastest of ours", wraps=True),
        Column("Total", unit="s"),
        Column("Speed-up"),
        Column("Over", left=True),
    ]
    lines = [
        Line(
            [
                standings.title,
                fastest_names(standings.ranked)
                + " (stale)" * any(entry.stale for entry in leaders(standings.ranked)),
                time_cell(first, first.total.median_s),
                _speedup(first, standings),
                standings.baseline.name if standings.baseline else "",
            ],
            [text.strip()] if (text := faster_peers(standings, standings.ranked, total_of)) else [],
        )
        for standings, first in best.items()
    ]
    compared = (entry for s, first in best.items() for entry in (first, s.baseline) if entry)
    tie = "A tie has the time of its first." * any(leaders(s.ranked)[1:] for s in best)
    note = joined(tie, "--case=NAME shows one in detail.", extrapolation_note(compared))
    return filled(Table("cases", "The fastest in each", columns, lines, note)) if lines else None
