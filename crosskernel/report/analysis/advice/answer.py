"""The advice as plain values, which are its JSON, and from which its text is made."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ....record.schema import CaseInfo, Machine, Run
from ....system.errors import InputError
from ....system.memory import format_bytes
from ...wording import figure, listed, times
from ..collection import hardware
from ..standings import Entry, paths_differ
from .choice import Choice, choose
from .estimate import Estimate, estimate, observations


@dataclass(frozen=True)
class Evidence:
    run: Run
    case: str
    cases: Sequence[CaseInfo]  # That case, at each size that was measured.
    local: bool  # Otherwise it ships with the package.
    stale: frozenset[str]


@dataclass(frozen=True)
class Question:
    input_bytes: int | None  # By default, the largest that was measured.
    steps: int | None  # Between upload and download. By default, the case's own.
    portable: Callable[[Entry], bool] | None  # Given if it must also run without a GPU.
    most_lines: int | None
    here: Machine
    measure_command: str


def answer(evidence: Evidence, question: Question) -> dict[str, Any]:
    run, largest = evidence.run, max(evidence.cases, key=lambda case: case.upload_bytes)
    input_bytes, steps = (
        question.input_bytes or largest.upload_bytes,
        question.steps or largest.steps,
    )
    estimates = [estimate(s, input_bytes, steps) for s in observations(run, evidence.cases)]
    choice = choose([one for one in estimates if _allowed(one.entry, question)])
    if choice is None:
        raise InputError(_nothing_left([one.entry for one in estimates], question))
    named = [one for one in (choice.best, choice.runner_up, choice.library) if one]
    timed = _times_hold_here(run.machine, question.here)

    def describe(one: Estimate | None) -> dict[str, Any] | None:
        if one is None:
            return None
        return {
            "name": one.entry.name,
            "backend": one.entry.row.backend,
            "variant": one.entry.row.variant,
            "device": one.entry.row.device,
            "total_s": one.total_s if timed else None,
            "compute_s": one.compute_s if timed else None,
            "relative_time": one.total_s / choice.best.total_s,
            "lines": one.entry.sloc if one.entry.effort else None,
            "intrinsics": one.entry.intrinsics,
            "from_a_fraction": one.from_a_fraction,
        }

    on_cpu = choice.best.entry.row.device == "cpu"
    extrapolation = _extrapolation(named, input_bytes, steps, largest)
    return {
        "workload": largest.workload,
        "case": evidence.case,
        "input_bytes": input_bytes,
        "steps": steps,
        "step_name": largest.step_name,
        "verdict": "library" if choice.library_wins else "cpu" if on_cpu else "gpu",
        "summary": _summary(choice),
        "choice": describe(choice.best),
        "runner_up": describe(choice.runner_up),
        "library": describe(choice.library),
        "ranking": [describe(one) for one in choice.ranking],
        "limits": {
            backend.title: list(backend.caveats)
            for one in named
            if (backend := run.backends.get(one.entry.row.backend))
        },
        "extrapolated": bool(extrapolation) or not timed,
        "notes": [*_provenance(evidence, question.here, named, estimates), *extrapolation],
        "measure_command": question.measure_command,
        "evidence": {
            "source": "local" if evidence.local else "recorded",
            "hardware": hardware(run.machine),
            "started": run.started,
            "command": run.command,
            "rows": [
                {
                    "name": seen.entry.name,
                    "case": seen.case.name,
                    "input_bytes": seen.case.upload_bytes,
                    "steps": seen.case.steps,
                    "total_s": seen.entry.total.median_s,
                    "compute_s": seen.compute_s,
                    "from_a_fraction": seen.entry.row.extrapolated,
                }
                for one in named
                for seen in sorted(one.basis, key=lambda seen: seen.input_bytes)
            ],
        },
    }


def _allowed(entry: Entry, question: Question) -> bool:
    short = entry.peer or question.most_lines is None or entry.sloc <= question.most_lines
    return short and (question.portable is None or question.portable(entry))


def _nothing_left(entries: list[Entry], question: Question) -> str:
    portable = question.portable or (lambda entry: True)
    if not (possible := [entry for entry in entries if not entry.peer and portable(entry)]):
        return f"no measured row can serve; measure more with: {question.measure_command}"
    shortest = min(possible, key=lambda entry: entry.sloc)
    return (
        f"--max-lines={question.most_lines}: the shortest is {shortest.name}, with {shortest.sloc}"
    )


def _times_hold_here(there: Machine, here: Machine) -> bool:
    if there.gpu:
        return here.gpu is not None and here.gpu.name == there.gpu.name
    return (there.cpu.name, there.cpu.cores) == (here.cpu.name, here.cpu.cores)


def _summary(choice: Choice) -> str:
    best, second, library = choice.best, choice.runner_up, choice.library
    text = f"Write it in {best.entry.title}, {best.entry.row.variant}"
    if best.entry.row.device == "cpu":
        text = f"Stay on the CPU, with {best.entry.name}"
    text += f" ({best.entry.sloc_words} here)."
    if second:
        text += f" The runner-up is {second.entry.name} ({second.entry.sloc_words})"
        ratio = _quotable_ratio(second, best)
        text += f", which takes {ratio} the time." if ratio else "."
    if library and choice.library_wins:
        ratio, other = _quotable_ratio(library, best), library.entry.other_algorithm
        return (
            f"Call the library, if it does what you need: {library.entry.name} "
            + (f"uses another algorithm ({other.rstrip('.')}), and " if other else "")
            + (f"takes {ratio} the time of" if ratio else "is at least about as fast as")
            + f" our best, with no code. Otherwise: {text}"
        )
    return text


def _quotable_ratio(one: Estimate, best: Estimate) -> str:
    if one.from_a_fraction or best.from_a_fraction or paths_differ(one.entry, best.entry):
        return ""
    return times(one.total_s / best.total_s)


def _provenance(
    evidence: Evidence, here: Machine, named: list[Estimate], all_rows: list[Estimate]
) -> list[str]:
    there, notes = evidence.run.machine, []
    if not _times_hold_here(there, here):
        notes.append(
            "The evidence is from other hardware, so it gives a ranking and effort but no times."
        )
    elif (there.cpu.name, there.cpu.cores) != (here.cpu.name, here.cpu.cores):
        notes.append("The evidence has this GPU but another CPU, which also sets transfer times.")
    if there.gpu and not here.gpu:
        notes.append("This machine has no NVIDIA GPU, so the rows that need one cannot run here.")
    if not any(one.entry.row.device == "gpu" for one in all_rows):
        notes.append("No GPU was timed in that run. --recorded says how one would compare.")
    if paths_differ(*(one.entry for one in all_rows)):
        notes.append(
            "Its GPU rows took different transfer paths, so their totals differ by that too."
        )
    if low_level := [one.entry.name for one in all_rows if one.entry.intrinsics]:
        notes.append(f"The lines of {listed(low_level)} include inline PTX or intrinsics.")
    if stale := [one.entry.name for one in named if one.entry.row.source in evidence.stale]:
        notes.append(f"The source of {listed(stale)} has changed since it was measured.")
    return notes


def _extrapolation(
    named: list[Estimate], input_bytes: int, steps: int, case: CaseInfo
) -> list[str]:
    notes, furthest = [], max(named, key=lambda one: one.outside)
    if furthest.outside > 1:
        nearest = furthest.basis[0].input_bytes
        side = "larger" if input_bytes > nearest else "smaller"
        beyond = [one.entry.name for one in named if one.outside == furthest.outside]
        whose = f" for {listed(beyond)}" if len(beyond) < len(named) else ""
        note = (
            f"This extrapolates: the size is {figure(furthest.outside)} times {side} than the "
            f"nearest that was measured{whose}, {format_bytes(nearest)}."
        )
        if side == "larger":
            note += " It assumes that the data still fits on the device."
        elif len(furthest.basis) == 1:
            note += " One size cannot show fixed costs, so this flatters the GPU."
        notes.append(note)
    if steps != case.steps:
        notes.append(f"Compute is scaled to {steps:,} steps from the {case.steps:,} measured.")
    if rough := [e.entry.name for e in named if e.from_a_fraction]:
        notes.append(f"The measured times of {listed(rough)} are themselves extrapolated.")
    return notes
