"""A run of `crosskernel.bench`: its table, and its times against each axis."""

from ...record.schema import Run
from ..analysis.collection import grouped
from ..analysis.details import case_facts, measurements
from ..analysis.standings import all_standings
from ..charts.functions import axis_chart
from ..document import Block, Finding, Findings, Paragraph, Section
from .function_table import functions_table, remarks, varied

_MOST_CHARTS = 6  # For one axis. The table has every point.


def functions_section(run: Run) -> Section:
    cases, axes = all_standings(run), varied(run)
    (workload,) = run.workloads.values()
    notes = dict.fromkeys(note for case in run.cases for note in case.notes)
    blocks: list[Block] = [
        functions_table(run),
        *([said] if (said := remarks(run)).items else []),
        Paragraph(" ".join([f"What the check demands: {workload.equality}", *notes]), "note"),
    ]
    for axis in axes:
        others = [other for other in axes if other != axis]
        slices = grouped(
            [standings for standings in cases if standings.timed],
            lambda s: ", ".join(f"{other}={s.case.params[other]}" for other in others),  # noqa: B023
        )
        charts = [axis_chart(axis, held, own) for held, own in slices.items() if own[1:]]
        blocks += charts[-_MOST_CHARTS:]
    for standings in cases:
        facts = [Finding(name, text) for name, text in case_facts(standings.case).items()]
        facts += [Finding(entry.name, "; ".join(measurements(entry))) for entry in standings.timed]
        case = standings.case
        blocks.append(Section(case.name, [Findings(facts, True)], case.shape, folded=True))
    return Section(workload.title, blocks, workload.pattern, workload.name)
