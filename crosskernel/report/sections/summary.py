"""Geometric means across workloads, for each machine, size and number of threads."""

from collections.abc import Iterator

from ..analysis.collection import Collection, grouped
from ..analysis.gaps import OUTCOMES, names
from ..analysis.means import Pool, field
from ..analysis.standings import Entry, Standings, leaders, paths_differ
from ..document import Block, Cell, Column, Finding, Findings, Line, Section, Table
from ..wording import listed, marked, times
from .cells import extrapolation_note, joined


def summary_sections(collection: Collection) -> list[Section]:
    pools = (Pool(c, collection) for c in collection.cohorts if len(c.workloads) > 1)
    return [
        Section("Across workloads", _blocks(pool), pool.cohort.setting, "summary")
        for pool in pools
        if len(pool.keys) > 1
    ]


def _blocks(pool: Pool) -> list[Block]:
    left_out = list(_omissions(pool))
    return [_table(pool), Findings(left_out)] if left_out else [_table(pool)]


def _omissions(pool: Pool) -> Iterator[Finding]:
    left_out = [standings for standings in pool.cohort.cases if standings not in pool.shared]
    text = " ".join(
        f"In {pool.collection.names(cases)}, {lack}."
        for lack, cases in grouped(left_out, lambda standings: _lack(pool, standings)).items()
    )
    if text:
        yield Finding("Not in the mean", text, alert=True)
    if repeats := pool.cohort.repeats:
        used = listed(dict.fromkeys(pool.collection.name(chosen) for _, chosen in repeats))
        yield Finding(
            "Measured again",
            "A case that several runs hold counts once, from the run that tried the most"
            f" implementations, or else the latest: {used}.",
        )


def _lack(pool: Pool, standings: Standings) -> str:
    outcomes = {entry.name: OUTCOMES[entry.row.outcome] for entry in standings.untimed}
    outcomes |= {entry.name: "used another algorithm" for entry in standings.others}
    outcomes |= {entry.name: "ran on another device" for entry in standings.ranked}
    lacking = [entry for key, entry in pool.contenders.items() if key not in field(standings)]
    causes = grouped(lacking, lambda entry: outcomes.get(entry.name, "was not run"))
    return "; ".join(f"{names(entries)} {cause}" for cause, entries in causes.items())


def _table(pool: Pool) -> Table:
    def line(name: Cell, standings: Standings) -> Line:
        found = field(standings)
        reference, best = found.get(pool.reference), leaders(list(found.values()))
        return Line([name, *(_ratio(found.get(key), reference, best) for key in pool.keys)])

    lines = [
        line(Cell(pool.collection.name(standings)), standings)
        for own in pool.cohort.workloads.values()
        for standings in own
    ]
    if pool.shared:
        lines.append(line(Cell("Geometric mean", strong=True), pool.means))
    columns = [
        Column(entry.title, f"{entry.row.variant}, {(entry.row.device or '').upper()}")
        for entry in pool.contenders.values()
    ]
    mixed = any(paths_differ(*field(standings).values()) for standings in pool.cohort.cases)
    note = joined(
        "The fastest, and what ties with it, is bold. In the mean each workload weighs the same,"
        " and simple code stands in where a model has no tuned code.",
        "The GPU's columns copied their data in different ways." if mixed else "",
        extrapolation_note(e for s in pool.cohort.cases for e in field(s).values()),
    )
    title = f"Speed-up over {pool.contenders[pool.reference].name}, with transfers"
    return Table("cases", title, [Column("Case", left=True), *columns], lines, note)


def _ratio(entry: Entry | None, reference: Entry | None, best: list[Entry]) -> Cell:
    if entry is None or reference is None:
        return Cell("–")
    ratio = reference.total.median_s / entry.total.median_s
    estimated = entry is not reference and (entry.row.extrapolated or reference.row.extrapolated)
    return Cell(marked(times(ratio), estimated), value=ratio, strong=entry in best)
