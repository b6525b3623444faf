"""One case: its verdict first, then the figures that bear it out."""

from ..analysis.details import case_facts, measurements
from ..analysis.ladders import ladders
from ..analysis.standings import Standings
from ..analysis.suitability import suitability
from ..analysis.verdict import verdict
from ..charts.effort import effort_chart
from ..charts.ladder import ladder_chart
from ..charts.phases import phases_chart
from ..document import Block, Finding, Findings, Paragraph, Pictures, Section
from ..wording import sentence
from .case_tables import costs_table, ladder_table, results_table, stages_table


def case_section(standings: Standings, pictures: bool = True) -> Section:
    case, climbs = standings.case, ladders(standings)
    suits = suitability(standings)
    facts = [
        *(Finding(name, text) for name, text in case_facts(case).items()),
        *(Finding(entry.name, "; ".join(measurements(entry))) for entry in standings.timed),
    ]
    blocks: list[Block | None] = [
        Paragraph(sentence(case.about)) if case.about else None,
        *(Paragraph(note, "note") for note in case.notes),
        Findings(verdict(standings)),
        results_table(standings),
        phases_chart(standings),
        effort_chart(standings),
        *(ladder_chart(rungs, standings) for rungs in climbs),
        Pictures(case.exhibits) if pictures and case.exhibits else None,
        *(ladder_table(rungs, standings) for rungs in climbs),
        stages_table(standings),
        costs_table(standings),
        Section("Does this reduction suit a GPU?", [Findings(suits)]) if suits else None,
        Section("The input, and more figures for each row", [Findings(facts, True)], folded=True),
    ]
    return Section(standings.title, [block for block in blocks if block], case.shape, case.name)
