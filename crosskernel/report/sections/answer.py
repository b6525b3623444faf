"""What a report opens with: what is fastest, by how much, and for how much code."""

from collections.abc import Iterator

from ...record.schema import FAILURES
from ..analysis.brief import MOST_SENTENCES, in_brief, no_ranking
from ..analysis.collection import grouped
from ..analysis.gaps import OUTCOMES, with_reason
from ..analysis.selection import Selection
from ..analysis.standings import Standings
from ..charts.effort import effort_chart
from ..document import Block, Finding, Findings, Section
from ..wording import counted, listed, sentence
from .cells import labelled

_MOST_NAMED = 3  # With more workloads than this, each gets one sentence.


def answer_section(selection: Selection) -> Section:
    leads = list(selection.leads.values())
    findings = [*_failures(selection), *_stale(selection)]
    findings += (finding for lead in leads for finding in _workload(lead, selection))
    blocks: list[Block] = [Findings(findings)] if findings else []
    if chart := _effort(selection):
        blocks.append(chart)
    return Section("The answer", blocks, name="answer")


def _failures(selection: Selection) -> Iterator[Finding]:
    """These come first, since what failed or never ran might have been the fastest."""
    own = selection.own
    if cut := [str(number) for number, run in enumerate(own.runs, 1) if not run.complete]:
        which = f"Run {listed(cut)}" if own.runs[1:] else "The run"
        yield Finding("Interrupted", f"{which} did not finish, so results may be missing.", True)
    texts = []
    for collection, whose in ((own, ""), (selection.recorded, "the recorded ")):
        failed = [
            (standings, entry)
            for standings in collection.cases
            for entry in standings.untimed
            if entry.row.outcome in FAILURES and not entry.peer and standings.run.over is None
        ]
        for alike in grouped(failed, lambda pair: (pair[1].name, pair[1].row.outcome)).values():
            cases, entry = [standings for standings, _ in alike], alike[0][1]
            text = f"{entry.name} {OUTCOMES[entry.row.outcome]} in {whose}{collection.names(cases)}"
            in_a_table = any(standings in selection.shown for standings in cases)
            texts.append(sentence(text) if in_a_table else with_reason(text, entry))
    if texts:
        yield Finding("Failed", " ".join(texts), alert=True)


def _is_stale(standings: Standings) -> bool:
    """If so, its ratios stay out of the answer, since today's code may give others."""
    return any(entry.stale for entry in standings.timed)


def _stale(selection: Selection) -> Iterator[Finding]:
    if cases := [s for s in selection.shown if _is_stale(s)]:
        yield Finding(
            "Stale",
            f"Some code of {listed(dict.fromkeys(s.workload_title for s in cases))} has changed"
            " since its GPU run was recorded. Those rows are marked, and today's may differ.",
            alert=True,
        )


def _workload(lead: Standings, selection: Selection) -> Iterator[Finding]:
    """A recorded case is followed by this machine's."""

    def finding(standings: Standings, most: int) -> Finding:
        said = in_brief(standings)[: 1 if _is_stale(standings) else most] or [no_ranking(standings)]
        origin = selection.origin(standings.run)
        return Finding(", ".join(filter(None, [standings.title, origin])), " ".join(said))

    most = 1 if len(selection.leads) > _MOST_NAMED else MOST_SENTENCES
    yield finding(lead, most)
    if selection.is_recorded(lead.run):
        here = [s for s in selection.shown if not selection.is_recorded(s.run)]
        own = [s for s in here if s.case.workload == lead.case.workload]
        yield from (finding(s, most if _is_stale(lead) else 1) for s in own[:1])


def _effort(selection: Selection) -> Block | None:
    """Over a case of each workload, on the leading machine."""
    fit = [s for s in selection.shown if s.ranked and not _is_stale(s)]
    group = next((cases for cases in selection.groups if any(s in fit for s in cases)), [])
    workloads = grouped((s for s in fit if s in group), lambda standings: standings.case.workload)
    if not (cases := [own[0] for own in workloads.values()]):
        return None
    note = f"The case is {cases[0].title}."
    if cases[1:]:
        few = len(cases) <= _MOST_NAMED
        over = listed(s.workload_title for s in cases) if few else counted(len(cases), "workload")
        note = f"Geometric means over {over}, of what was timed in each."
    chart = effort_chart(cases, note)
    return chart and labelled(chart, selection.origin_of(cases))
