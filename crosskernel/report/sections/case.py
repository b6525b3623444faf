"""One case: its table, where the time goes and its ladder; in the full report, every figure."""

from ..analysis.details import case_facts, measurements
from ..analysis.ladders import ladders
from ..analysis.standings import Standings
from ..analysis.verdict import verdict
from ..charts.effort import effort_chart
from ..charts.phases import phases_chart
from ..document import Block, Finding, Findings, Paragraph, Pictures, Section
from ..wording import sentence
from .case_tables import costs_table, results_table, stages_table
from .kernels import kernels_table
from .ladder import ladder_table
from .overview import overview_table


def short_case(standings: Standings, follows: bool = False) -> list[Block]:
    """One that `follows` the same workload on another machine gets only its table."""
    climbs = [r for r in ladders(standings) if any(x.entry.row.level == "rung" for x in r)]
    longest = [] if follows else max(climbs, key=len, default=[])
    steps = [rung.entry for rung in longest if rung.entry.row.level == "rung"]
    counted = any(entry.counters for entry in standings.timed)
    blocks = [
        overview_table(standings, steps),
        *(Paragraph(sentence(f"Note: {note}"), "note") for note in standings.case.notes),
        None if follows else phases_chart(standings),
        ladder_table(longest, standings) if longest else None,
        kernels_table(standings, [rung.entry for rung in longest]) if counted else None,
    ]
    return [block for block in blocks if block]


def full_case(standings: Standings) -> list[Block]:
    case, workload = standings.case, standings.run.workloads.get(standings.case.workload)
    facts = [
        *([Finding("What the check demands", workload.equality)] if workload else []),
        *(Finding(name, text) for name, text in case_facts(case).items()),
        *(Finding(entry.name, "; ".join(measurements(entry))) for entry in standings.timed),
    ]
    blocks: list[Block | None] = [
        Paragraph(sentence(case.about)) if case.about else None,
        *(Paragraph(sentence(f"Note: {note}"), "note") for note in case.notes),
        Findings(verdict(standings)),
        results_table(standings),
        phases_chart(standings),
        effort_chart([standings]),
        Pictures(case.exhibits) if case.exhibits else None,
        *(ladder_table(rungs, standings, errors=True) for rungs in ladders(standings)),
        kernels_table(standings),
        stages_table(standings),
        costs_table(standings),
        Section("The input, and more figures for each row", [Findings(facts, True)], folded=True),
    ]
    return [block for block in blocks if block]
