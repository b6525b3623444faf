"""What distributed rows show: the part of their time that goes in communication."""

from ....record.schema import Distribution
from ....system.memory import format_bytes
from ...analysis.standings import Entry, Standings
from ...document import Cell, Column, Line, Section, Table
from ...wording import counted, marked, percent, seconds

_COLUMNS = (
    Column("Row", left=True),
    Column("Collectives", left=True),
    Column("Total", unit="s"),
    Column("Communication", "of the total", unit="s"),
    Column("Merges", "bytes a rank"),
)
_NOTE = (
    "A total is the slowest rank's, from its shard on the host to the whole answer on rank 0. "
    "Communication is merging partial results and gathering outputs, on the rank that waited "
    "least for the others. The compute and download times elsewhere in this report include it."
)


def ranks_section(standings: Standings) -> Section | None:
    spread = [(e, e.row.distribution) for e in standings.entries if e.timed and e.row.distribution]
    if not spread:
        return None
    ranks, working = spread[0][1].ranks, min(one.working for _, one in spread)
    idle = f", of which {ranks - working} had no rows" if working < ranks else ""
    return Section(
        f"Distributing {standings.title}",
        [Table("communication", "Communication", _COLUMNS, [_line(*one) for one in spread], _NOTE)],
        subtitle=f"{counted(ranks, 'rank')}{idle}",
        name=f"{standings.case.workload}-{standings.case.name}-ranks",
    )


def _line(entry: Entry, spread: Distribution) -> Line:
    total_s, talk_s, rough = (
        entry.total.median_s,
        spread.communication.median_s,
        entry.row.extrapolated,
    )
    return Line(
        [
            Cell(entry.name, entry.place, colour=entry.colour),
            spread.collectives,
            Cell(marked(seconds(total_s), rough), value=total_s),
            Cell(marked(seconds(talk_s), rough), percent(talk_s / total_s), talk_s),
            Cell(f"{spread.merges:,}", format_bytes(spread.merged_bytes), spread.merges),
        ]
    )
