"""What a report says: from records to a `Document`. Importing this imports matplotlib."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...record.mistakes import RECORDED_MISTAKES, load_study
from ...record.schema import Run
from ..analysis.collection import Collection, grouped, hardware
from ..analysis.failures import sweep_failures
from ..analysis.recorded import Recorded
from ..analysis.selection import Selection
from ..analysis.standings import Standings
from ..analysis.studies.series import CAUTION, curves_of
from ..document import Block, Chart, Document, Findings, Paragraph, Section
from ..wording import counted, listed
from .answer import answer_section
from .case import full_case, short_case
from .cells import labelled
from .effort import effort_section, sources_section
from .functions import functions_section
from .method import backends_section, method_section, reproduction_section
from .mistakes import mistakes_section
from .overview import other_cases_table
from .reading import reading_section
from .roofline import rates_table, roofline_charts
from .studies import study_sections
from .studies.sweeps import size_chart
from .summary import summary_sections
from .threats import threats_section

_MOST_TITLES = 3


def compose(
    runs: Sequence[Run],
    recorded: Sequence[Recorded] = (),
    cases: Sequence[str] = (),
    full: bool = False,
) -> Document:
    selection = Selection(runs, recorded, cases, full)
    own = selection.own
    # A run of `bench` has only the user's functions, and nothing of our models' code.
    workloads = any(run.over is None for run in runs)
    options = "".join(f" --case={shlex.quote(name)}" for name in cases) + " --full" * full
    sections = [
        answer_section(selection),
        *(summary_sections(own) if full and workloads else []),
        *_workloads(selection),
        _other_cases(selection),
        _roofline(selection),
    ]
    if selection.shown and RECORDED_MISTAKES.exists():
        sections.append(mistakes_section(load_study(), messages=full))
    if full:
        sections += [threats_section(own), *[backends_section(own)] * workloads]
        sections += [method_section(workloads), reproduction_section(selection, options)]
        sections.append(sources_section(own))
    else:
        sections += [reading_section(selection), reproduction_section(selection, options)]
    versions = listed(dict.fromkeys(run.version for run in runs))
    kept = [section for section in sections if section.blocks]
    return Document(_title(runs), f"crosskernel {versions}", _lead(selection), kept)


def _title(runs: Sequence[Run]) -> str:
    titles = list({name: w.title for run in runs for name, w in run.workloads.items()}.values())
    if not titles:
        return "An empty run"
    subject = listed(titles) if len(titles) <= _MOST_TITLES else counted(len(titles), "workload")
    return f"{subject}: speed against effort"


def _lead(selection: Selection) -> str:
    text = f"Measured {_when_and_where(selection.own)}."
    if selection.recorded.runs:
        there = _when_and_where(selection.recorded)
        text += f" The GPU runs were recorded {there}. Do not divide one machine's times by the"
        text += " other's."
    return text


def _when_and_where(collection: Collection) -> str:
    first, *_, last = sorted(2 * [run.started[:10] for run in collection.runs])
    when = f"on {first}" if first == last else f"from {first} to {last}"
    machines = [runs[0].machine for runs in collection.machines]
    where = "; and on ".join(hardware(m) + ("" if m.gpu else ", with no GPU") for m in machines)
    return f"{when}, on {where}"


def _workloads(selection: Selection) -> Iterator[Section]:
    """Each workload's cases, and then its studies."""
    cases = grouped(selection.shown, lambda standings: standings.case.workload)
    runs = grouped(selection.own.runs, lambda run: next(iter(run.workloads), ""))
    for name in dict.fromkeys([*cases, *runs]):
        shown = cases.get(name, [])
        for standings in shown:
            yield _case(standings, selection)
        if selection.full:
            for alike in grouped(shown, lambda standings: id(standings.run)).values():
                origin = selection.origin(alike[0].run)
                yield from (_from(replace(s, name=name), origin) for s in effort_section(alike))
        for run in runs.get(name, []):
            yield from (_from(s, selection.origin(run)) for s in _studies(run, selection))


def _case(standings: Standings, selection: Selection) -> Section:
    case, recorded = standings.case, selection.is_recorded(standings.run)
    follows = selection.is_recorded(selection.leads[case.workload].run) and not recorded
    blocks = full_case(standings) if selection.full else short_case(standings, follows)
    name = "-".join(["recorded"] * recorded + [case.workload, case.name])
    section = Section(standings.title, blocks, standings.shape, name, apart=recorded)
    return _from(section, selection.origin(standings.run))


def _studies(run: Run, selection: Selection) -> list[Section]:
    cases = selection.own.cases_of(run)
    if run.over is not None and cases:
        return [functions_section(run), *(effort_section(cases) if selection.full else [])]
    if not (cases or run.sweep):
        text = "The run holds no cases" + ("." if run.complete else ": it did not finish.")
        return [Section("No results", [Paragraph(text, "alert")])]
    sections = study_sections(run)
    if not selection.full:
        sections = [_shortened(section, run) for section in sections]
    return [*sections, *(sweep_failures(run) if run.sweep else [])]


def _shortened(study: Section, run: Run) -> Section:
    """A sweep over size is its chart and what it lacks. Another study keeps its findings too."""
    findings = [item for b in study.blocks if isinstance(b, Findings) for item in b.items]
    shown = [block for block in study.blocks if isinstance(block, Chart)][:1]
    if shown and run.sweep and run.sweep.is_size:
        findings = [item for item in findings if item.alert and item.topic != CAUTION]
        shown = [size_chart(curves_of(run))]
    if not shown:
        return study
    return replace(study, blocks=[Findings(findings), *shown] if findings else shown)


def _other_cases(selection: Selection) -> Section:
    groups = ([s for s in cases if s in selection.others] for cases in selection.groups)
    tables = [
        labelled(table, selection.origin_of(cases))
        for cases in groups
        if (table := other_cases_table(cases))
    ]
    return Section("Other cases", tables, name="other")


def _roofline(selection: Selection) -> Section:
    """Of the leading machine, or in the full report of each."""
    blocks: list[Block] = []
    wanted = selection.shown if selection.full else selection.leads.values()
    for group in selection.groups if selection.full else selection.groups[:1]:
        cases = [standings for standings in group if standings in wanted]
        found = [*roofline_charts(cases), rates_table(cases) if selection.full else None]
        blocks += (labelled(block, selection.origin_of(cases)) for block in found if block)
    return Section("How near the hardware's limits", blocks)


def _from(section: Section, origin: str) -> Section:
    subtitle = " · ".join(filter(None, [section.subtitle, origin]))
    return replace(labelled(section, origin), subtitle=subtitle)
