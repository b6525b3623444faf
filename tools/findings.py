"""What the recorded studies found."""

from itertools import filterfalse

from crosskernel.record.schema import Run
from crosskernel.report.analysis.advice.choice import regrets
from crosskernel.report.analysis.studies.crossover import Crossover, crossovers
from crosskernel.report.analysis.studies.series import curves_of
from crosskernel.report.document import Findings
from crosskernel.report.sections.studies import study_sections
from crosskernel.report.wording import counted, marked, times
from crosskernel.system.memory import format_bytes

from .recorded import GPU_BACKENDS, NONE_YET, case_label, studies, table

NEAR_WINNER = 1.2
_ROWS = [(backend, "tuned") for backend in GPU_BACKENDS]


def _sweeps_size(run: Run) -> bool:
    return run.sweep is not None and run.sweep.is_size


def crossovers_table() -> str:
    lines = []
    for run in filter(_sweeps_size, studies()):
        curves, sizes = curves_of(run), [case.upload_bytes for case in run.cases]
        found = {one.curve.key: _wins_from(one) for one in crossovers(curves)}
        lines.append(
            [
                case_label(f"{curves.sweep.workload} {curves.sweep.case}"),
                f"{format_bytes(min(sizes))} to {format_bytes(max(sizes))}",
                *(found.get(key, "–") for key in _ROWS),
                f"{sum(bool(row.warnings) for row in run.rows)} of {len(run.rows)}",
            ]
        )
    rows = (f"{GPU_BACKENDS[backend]} {variant}" for backend, variant in _ROWS)
    return table(["Sweep", "Inputs", *rows, "Rows with a warning"], lines, words=2)


def _wins_from(crossover: Crossover) -> str:
    if crossover.first_win is None:
        return "some" if crossover.wins else "none"
    if crossover.last_short is None:
        return "all"
    inputs = format_bytes(crossover.first_winner.standings.case.upload_bytes)
    return f"from {marked(inputs, crossover.extrapolated)}"


def findings() -> str:
    parts = []
    for run in filterfalse(_sweeps_size, studies()):
        if any(row.extrapolated for row in run.rows):
            continue
        for section in study_sections(run):
            found = (one for b in section.blocks if isinstance(b, Findings) for one in b.items)
            items = "\n".join(f"- **{one.topic}:** {one.text}" for one in found)
            parts.append(f"### {section.title}\n\n`{run.command}`\n\n{items}")
    return "\n\n".join(parts) or NONE_YET


def advice_trials() -> list[float]:
    return [ratio for run in filter(_sweeps_size, studies()) for ratio in regrets(run)]


def advice() -> str:
    if not (trials := advice_trials()):
        return (
            "No size sweep is recorded yet, so the advice has not been tested on a GPU's figures."
        )
    near = sum(ratio <= NEAR_WINNER for ratio in trials)
    return (
        "With each size of each recorded sweep left out in turn, the advice was the measured "
        f"winner or within {NEAR_WINNER - 1:.0%} of it for {near} of {counted(len(trials), 'size')}"
        f". At worst it took {times(max(trials))} the winner's time."
    )
