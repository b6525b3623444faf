"""What a report says: from records to a `Document`. Importing this imports matplotlib."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...record.schema import Run
from ..analysis.collection import Collection, grouped, hardware
from ..analysis.failures import sweep_failures
from ..analysis.recorded import Recorded
from ..analysis.standings import Standings
from ..document import Block, Chart, Document, Paragraph, Section, Table
from ..wording import counted, listed
from .case import case_section
from .effort import effort_section, sources_section
from .functions import functions_section
from .method import backends_section, machine_facts, method_section, reproduction_section
from .roofline import roofline_sections
from .studies import study_sections
from .summary import summary_sections
from .threats import threats_section

_MOST_TITLES = 3


def compose(runs: Sequence[Run], recorded: Sequence[Recorded] = ()) -> Document:
    collection = Collection(runs)
    # The summary and the backends' caveats are about workloads' simple and tuned code.
    workloads = any(run.over is None for run in runs)
    sections = [
        *(summary_sections(collection) if workloads else []),
        *(
            _labelled(section, collection.origin(run))
            for run in runs
            for section in _run_sections(run, collection.cases_of(run))
        ),
        *roofline_sections(collection),
        *_recorded_sections(recorded, runs),
        threats_section(collection),
        *([backends_section(collection)] if workloads else []),
        method_section(workloads),
        reproduction_section(collection),
        sources_section(collection),
    ]
    versions = listed(dict.fromkeys(run.version for run in runs))
    kept = [section for section in sections if section.blocks]
    return Document(_title(runs), f"crosskernel {versions}", _lead(collection), kept)


def _title(runs: Sequence[Run]) -> str:
    titles = list({name: w.title for run in runs for name, w in run.workloads.items()}.values())
    if not titles:
        return "An empty run"
    subject = listed(titles) if len(titles) <= _MOST_TITLES else counted(len(titles), "workload")
    return f"{subject}: speed against effort"


def _lead(collection: Collection) -> str:
    first, *_, last = sorted(2 * [run.started[:10] for run in collection.runs])
    when = f"on {first}" if first == last else f"from {first} to {last}"
    machines = [runs[0].machine for runs in collection.machines]
    where = "; and on ".join(hardware(m) + ("" if m.gpu else ", with no GPU") for m in machines)
    return f"Measured {when}, on {where}. Another machine or another input may rank differently."


def _run_sections(run: Run, cases: list[Standings]) -> list[Section]:
    if run.over is not None and cases:
        return [functions_section(run), *effort_section(cases)]
    studies = study_sections(run)
    if run.sweep:
        return [*studies, *sweep_failures(run)]
    if not cases:
        text = "The run holds no cases" + ("." if run.complete else ": it did not finish.")
        return [*studies, Section("No results", [Paragraph(text, "alert")])]
    workloads = [
        _workload_section(own) for own in grouped(cases, lambda s: s.case.workload).values()
    ]
    return [*studies, *workloads] if run.searches else [*workloads, *studies]


def _workload_section(cases: list[Standings]) -> Section:
    name = cases[0].case.workload
    blocks: list[Block] = [*map(case_section, cases), *effort_section(cases)]
    workload = cases[0].run.workloads.get(name)
    if workload is None:
        return Section(name, blocks, name=name)
    check = Paragraph(f"What the check demands: {workload.equality}", "note")
    return Section(workload.title, [check, *blocks], workload.pattern, name)


def _recorded_sections(recorded: Sequence[Recorded], runs: Sequence[Run]) -> Iterator[Section]:
    local = [run for run in runs if not run.sweep]
    for other in recorded:
        run = other.run
        cases = {
            (s.case.workload, s.case.name): s for r in local for s in other.standings_beside(r)
        }
        if not cases:
            continue
        warning = Paragraph(
            f"These figures were measured on {run.started[:10]}, at size “{run.policy.size}”, by "
            f"crosskernel {run.version}. Every rank and ratio in this section is within that run. "
            "Do not divide its times by those above: the machine differs, and the input may too."
        )
        origin = f"Recorded on {(run.machine.gpu or run.machine.cpu).name}"
        workloads = list(dict.fromkeys(workload for workload, _ in cases))
        yield Section(
            f"Recorded on another machine: {other.hardware}",
            [
                warning,
                *(_labelled(case_section(s, pictures=False), origin) for s in cases.values()),
                Section("The recorded run's machine and command", machine_facts(run), folded=True),
            ],
            listed(workloads),
            "-".join(["recorded", *workloads]),
            apart=True,
        )


def _labelled(section: Section, origin: str) -> Section:
    """Says where it is from on every part that may be copied out alone."""
    if not origin:
        return section

    def label(block: Block) -> Block:
        if isinstance(block, Table):
            return replace(block, title=f"{block.title} · {origin}")
        if isinstance(block, Chart):
            return replace(block, note=f"{origin}. {block.note}")
        if isinstance(block, Section):
            return replace(block, blocks=[label(inner) for inner in block.blocks])
        return block

    subtitle = " · ".join(filter(None, [section.subtitle, origin]))
    return replace(section, blocks=[label(block) for block in section.blocks], subtitle=subtitle)
