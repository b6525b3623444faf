"""The summary across workloads: one for each machine, size and number of threads."""

from dataclasses import replace

from ..analysis.collection import Collection
from ..analysis.means import Pool
from ..charts.effort import effort_chart
from ..charts.means import means_chart
from ..document import Block, Finding, Findings, Paragraph, Section
from .summary_findings import omissions, summary_findings
from .summary_tables import cases_table, means_table

_TITLE = "Summary across workloads"


def summary_sections(collection: Collection) -> list[Section]:
    cohorts = [cohort for cohort in collection.cohorts if cohort.cases]
    if len({name for cohort in cohorts for name in cohort.workloads}) < 2:
        return []
    sections = [
        Section(_TITLE, _blocks(Pool(cohort, collection)), cohort.setting, "summary")
        for cohort in cohorts
        if len(cohort.workloads) > 1
    ]
    alone = "; ".join(
        f"{next(iter(cohort.workloads))} on {cohort.setting}"
        for cohort in cohorts
        if len(cohort.workloads) == 1
    )
    if not alone:
        return sections
    note = Paragraph(
        "A mean never mixes machines, sizes or numbers of threads. These runs share theirs with no"
        f" other workload, and are in no mean: {alone}."
    )
    if not sections:
        return [Section(_TITLE, [note], name="summary")]
    return [*sections[:-1], replace(sections[-1], blocks=[*sections[-1].blocks, note])]


def _blocks(pool: Pool) -> list[Block]:
    if len(pool.keys) < 2:
        return [Paragraph("Fewer than two simple or tuned rows were timed, so there is no mean.")]
    if not pool.shared:
        none = Finding("No mean", "No case has a time for every row.", alert=True)
        return [Findings([none, *omissions(pool)]), cases_table(pool, None)]
    means = pool.means(pool.shared)
    by_workload = {name: pool.means(own) for name, own in pool.workloads.items()}
    effort = effort_chart(means)
    if effort:
        note = f"Lines and speed-ups are geometric means. {effort.note}"
        effort = replace(
            effort, title=f"In the mean, {effort.title[0].lower()}{effort.title[1:]}", note=note
        )
    findings = summary_findings(pool, means)
    return [
        Findings(findings),
        means_table(pool, means),
        *filter(None, [means_chart(by_workload, means), effort]),
        cases_table(pool, means),
    ]
