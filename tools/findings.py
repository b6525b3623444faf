"""What the recorded studies found."""

from itertools import filterfalse

from crosskernel.report.analysis.studies.crossover import Crossover, crossovers
from crosskernel.report.analysis.studies.series import curves_of
from crosskernel.report.document import Findings
from crosskernel.report.sections.studies import study_sections
from crosskernel.report.wording import marked
from crosskernel.system.memory import format_bytes

from .recorded import GPU_BACKENDS, NONE_YET, case_label, studies, sweeps_size, table

_ROWS = [(backend, "tuned") for backend in GPU_BACKENDS]


def crossovers_table() -> str:
    lines = []
    for run in filter(sweeps_size, studies()):
        curves, sizes = curves_of(run), [case.upload_bytes for case in run.cases]
        found = {one.curve.key: one for one in crossovers(curves)}
        tuned = [found.get(key) for key in _ROWS]
        plain = tuned[0] and tuned[0].with_plain_copies()
        lines.append(
            [
                case_label(f"{curves.sweep.workload} {curves.sweep.case}"),
                f"{format_bytes(min(sizes))} to {format_bytes(max(sizes))}",
                *(_wins_from(one) if one else "–" for one in (*tuned, plain)),
                f"{sum(bool(row.warnings) for row in run.rows)} of {len(run.rows)}",
            ]
        )
    rows = (f"{GPU_BACKENDS[backend]} {variant}" for backend, variant in _ROWS)
    headings = ["Sweep", "Inputs", *rows, "CUDA tuned, plain copies", "Rows with a warning"]
    return table(headings, lines, words=2)


def _wins_from(crossover: Crossover) -> str:
    if crossover.first_win is None:
        return "some" if crossover.wins else "none"
    if crossover.last_short is None:
        return "all"
    inputs = format_bytes(crossover.first_win_bytes)
    return f"from {marked(inputs, crossover.extrapolated)}"


def findings() -> str:
    parts = []
    for run in filterfalse(sweeps_size, studies()):
        if any(row.extrapolated for row in run.rows):
            continue
        for section in study_sections(run):
            found = (one for b in section.blocks if isinstance(b, Findings) for one in b.items)
            items = "\n".join(f"- **{one.topic}:** {one.text}" for one in found)
            parts.append(f"### {section.title}\n\n`{run.command}`\n\n{items}")
    return "\n\n".join(parts) or NONE_YET
