"""How often the advice is right at a size that it has not seen, against a constant answer."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

from crosskernel.record.schema import Run
from crosskernel.report.analysis.advice.choice import choose, within_lines
from crosskernel.report.analysis.advice.estimate import Estimate, cases_of, estimate, observations
from crosskernel.report.analysis.advice.portability import Portability, rows_elsewhere
from crosskernel.report.analysis.standings import Entry
from crosskernel.report.wording import times

from .recorded import every_run, studies, sweeps_size, table

NEAR_WINNER = 1.2
LINE_LIMITS = (200, 100, 50)
NO_LIMIT, PORTABLE = "Our rows", "Our rows, `--portable`"

Allowed = Callable[[Entry], bool]


@dataclass(frozen=True)
class Score:
    """For each size that was left out: the answer's time there, over the winner's."""

    advice: list[float] = field(default_factory=list)
    constant: list[float] = field(default_factory=list)

    def __add__(self, other: "Score") -> "Score":
        return Score(self.advice + other.advice, self.constant + other.constant)


def hits(ratios: Sequence[float]) -> int:
    return sum(ratio <= NEAR_WINNER for ratio in ratios)


@dataclass(frozen=True)
class Trial:
    """One size of a sweep, as measured and as estimated from the other sizes."""

    measured: list[Entry]
    estimated: list[Estimate]


def trials(run: Run) -> list[Trial]:
    assert run.sweep is not None
    cases, found = cases_of(run, run.sweep.workload, run.sweep.case), []
    for left_out in cases:
        others = observations(run, [case for case in cases if case is not left_out])
        measured = [one.entry for (one,) in observations(run, [left_out])]
        estimated = [estimate(series, left_out.upload_bytes, left_out.steps) for series in others]
        found.append(Trial(measured, estimated))
    return found


def score(sweep: Sequence[Trial], allowed: Allowed) -> Score:
    """The constant is the one row that does best over the sweep. A row with no time is a miss."""
    advised, ratios = [], []
    for trial in sweep:
        times_s = {entry.name: entry.total.median_s for entry in trial.measured if allowed(entry)}
        if (choice := choose(trial.estimated, allowed)) and len(times_s) > 1:
            ratios.append({name: one / min(times_s.values()) for name, one in times_s.items()})
            advised.append(ratios[-1].get(choice.advised.entry.name, math.inf))
    constants = [[at.get(name, math.inf) for at in ratios] for name in sorted(set().union(*ratios))]
    return Score(advised, max(constants, key=lambda c: (hits(c), -max(c)), default=[]))


def _ours(allowed: Allowed, entry: Entry) -> bool:
    return not entry.peer and allowed(entry)


def _portability(run: Run) -> Portability:
    """A recorded row counts only if its code is the sweep's, so the score ignores later edits."""
    assert run.sweep is not None
    runs = [(other, other.implementations) for other in every_run().values()]
    return Portability(rows_elsewhere(run, run.sweep.workload, run.sweep.case, runs), {}, {})


def _questions(run: Run) -> Iterator[tuple[str, Allowed]]:
    """Only one has the libraries, which count as no code and would win under most limits."""
    yield NO_LIMIT, lambda entry: not entry.peer
    yield "Our rows and the libraries", lambda entry: True
    for limit in LINE_LIMITS:
        short = partial(within_lines, most_lines=limit)
        yield f"Our rows, `--max-lines {limit}`", partial(_ours, short)
    yield PORTABLE, partial(_ours, _portability(run).allows)


@cache
def scores() -> dict[str, Score]:
    """By question, over all the recorded sweeps."""
    found: dict[str, Score] = {}
    for run in filter(sweeps_size, studies()):
        sweep = trials(run)
        for question, allowed in _questions(run):
            found[question] = found.get(question, Score()) + score(sweep, allowed)
    return {question: one for question, one in found.items() if one.advice}


def _worst(ratios: Sequence[float]) -> str:
    return times(max(ratios)) if math.isfinite(max(ratios)) else "no time"


def advice() -> str:
    if not (found := scores()):
        return "No size sweep is recorded yet, so the advice has not been tested."
    lines = [
        [question, str(len(one.advice))]
        + [str(hits(ratios)) for ratios in (one.advice, one.constant)]
        + [_worst(ratios) for ratios in (one.advice, one.constant)]
        for question, one in found.items()
    ]
    whole = sum(found.values(), Score())
    ours, constant = hits(whole.advice), hits(whole.constant)
    verdict = "beats" if ours > constant else "does not beat"
    text = (
        f"Over {len(whole.advice)} trials, the advice {verdict} the best constant answer: it is "
        f"right in {ours}, and the constant in {constant}. A trial leaves one size out of a "
        "recorded sweep, and counts if two or more rows are allowed. An answer is right if it is "
        f"within {NEAR_WINNER - 1:.0%} of the fastest of them there. The constant is one row for "
        "each sweep and each line of the table, chosen with every size in view, so no rule that "
        "ignores size can do better. This tests new sizes of the same code on the same machine, "
        "and not how well a pattern predicts your code."
    )
    if not any(_has_portable_gpu_row(run) for run in filter(sweeps_size, studies())):
        text += " No GPU row's source has a recorded CPU row, so `--portable` compares CPU rows."
    headings = ["Choosing among", "Trials", "Advice right", "Constant right"]
    return f"{text}\n\n{table([*headings, 'Advice at worst', 'Constant at worst'], lines)}"


def _has_portable_gpu_row(run: Run) -> bool:
    allows = _portability(run).allows
    entries = (series[0].entry for series in observations(run, run.cases))
    return any(e.row.device == "gpu" and not e.peer and allows(e) for e in entries)
