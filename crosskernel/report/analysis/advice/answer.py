"""The advice as plain values, which are its JSON, and from which its text is made."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ....record.schema import CaseInfo, Machine, Run
from ....system.errors import InputError
from ....system.memory import format_bytes
from ...wording import figure, listed
from ..caveats import staging_doubt
from ..collection import hardware
from ..standings import Entry, paths_differ
from .choice import choose, within_lines
from .conditions import conditions
from .estimate import Estimate, Observation, estimate, observations
from .portability import Portability
from .rungs import rung_estimates
from .summary import cost_of_limits, summary


@dataclass(frozen=True)
class Evidence:
    run: Run
    case: str
    dtype: str | None  # None if its workload has no choice of types, and none was asked for.
    cases: Sequence[CaseInfo]  # That case, at each size that was measured.
    local: bool  # Otherwise it ships with the package.
    stale: frozenset[str]
    plain: Sequence[Observation] = ()  # Beside a sweep: a run with rungs, on the same hardware.


@dataclass(frozen=True)
class Question:
    input_bytes: int | None  # By default, the largest that was measured.
    steps: int | None  # Between upload and download. By default, the case's own.
    portability: Portability | None  # Given if it must also run without a GPU.
    most_lines: int | None
    here: Machine
    measure_command: str
    closer: str = ""  # A workload that is more like the pattern, but has no evidence.


def answer(evidence: Evidence, question: Question) -> dict[str, Any]:
    run, largest = evidence.run, max(evidence.cases, key=lambda case: case.upload_bytes)
    input_bytes, steps = (
        question.input_bytes or largest.upload_bytes,
        question.steps or largest.steps,
    )
    estimates = [estimate(s, input_bytes, steps) for s in observations(run, evidence.cases)]
    rungs = list(rung_estimates(estimates, evidence.plain, input_bytes, question.most_lines))
    estimates += rungs
    short_enough = [e.entry for e in estimates if within_lines(e.entry, question.most_lines)]
    portability = question.portability
    choice = choose(
        estimates,
        lambda entry: entry in short_enough and (not portability or portability.allows(entry)),
    )
    if choice is None:
        raise InputError(_nothing_left([one.entry for one in estimates], question))
    named = [one for one in (choice.best, choice.runner_up, choice.library) if one]
    if choice.baseline and choice.baseline not in named:
        named.append(choice.baseline)
    timed = times_hold_here(run.machine, question.here)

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
            "beyond_sizes": one.outside > 1,
            "notable": one in choice.notable,
        }

    first = choice.advised.entry
    faster = [
        one.entry
        for one in choice.everything
        if not choice.advised.matches(one) and one.entry in short_enough
    ]
    extrapolation = _extrapolation(named, input_bytes, steps, largest)
    return {
        "workload": largest.workload,
        "case": evidence.case,
        "dtype": evidence.dtype,
        "closer_workload": question.closer or None,
        "input_bytes": input_bytes,
        "steps": steps,
        "step_name": largest.step_name,
        "verdict": "library" if first.peer else first.row.device,
        "summary": summary(choice, portability.untried(faster) if portability else ()),
        "choice": describe(choice.best),
        "runner_up": describe(choice.runner_up),
        "library": describe(choice.library),
        "baseline": describe(choice.baseline),
        "compiled_baseline": choice.has_compiled_baseline,
        "portability": portability and [one.describe() for one in portability.of(first)],
        "ranking": [describe(one) for one in choice.ranking],
        "limits": {
            backend.title: list(backend.caveats)
            for one in named
            if (backend := run.backends.get(one.entry.row.backend))
        },
        "extrapolated": bool(extrapolation) or not timed,
        "notes": [
            *(portability.notes(first, faster) if portability else ()),
            *cost_of_limits(choice),
            *conditions(choice.advised, run),
            *(f"{e.entry.name}: {why}." for e in choice.notable if (why := staging_doubt(e.entry))),
            *_provenance(evidence, question.here, named, estimates),
            *_borrowed([one for one in rungs if one in choice.notable]),
            *extrapolation,
        ],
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


def _nothing_left(entries: list[Entry], question: Question) -> str:
    portability = question.portability
    usable = [entry for entry in entries if portability is None or portability.allows(entry)]
    if not (ours := [entry for entry in usable if not entry.peer]):
        command = portability.commands["CPU"] if portability else question.measure_command
        return f"--portable: no row has been timed on a CPU; measure them with: {command}"
    shortest = min(ours, key=lambda entry: entry.sloc)
    libraries = [entry.name for entry in usable if entry.peer]
    return (
        f"--max-lines={question.most_lines}: the shortest is {shortest.name}, with {shortest.sloc}"
        + (f"; or call a library: {', '.join(libraries)}" if libraries else "")
    )


def times_hold_here(there: Machine, here: Machine) -> bool:
    """`here` names only an NVIDIA GPU, so a machine with another is known by its CPU."""
    if there.gpu and there.has_cuda:
        return here.gpu is not None and here.gpu.name == there.gpu.name
    return same_cpu(there, here)


def same_cpu(there: Machine, here: Machine) -> bool:
    return (there.cpu.name, there.cpu.cores) == (here.cpu.name, here.cpu.cores)


def _provenance(
    evidence: Evidence, here: Machine, named: list[Estimate], all_rows: list[Estimate]
) -> list[str]:
    there, notes = evidence.run.machine, []
    if not times_hold_here(there, here):
        absent = ", and this machine has no NVIDIA GPU" if there.has_cuda and not here.gpu else ""
        notes.append(f"There are no times, since the evidence is from other hardware{absent}.")
    elif not same_cpu(there, here):
        notes.append("The evidence has this GPU but another CPU, which also sets transfer times.")
    if not any(one.on_gpu for one in all_rows):
        notes.append("--recorded says how a GPU would compare, if this case has a recorded run.")
    if paths_differ(*(one.entry for one in all_rows)):
        notes.append(
            "Its GPU rows took different transfer paths, so their totals differ by that too."
        )
    if stale := [one.entry.name for one in named if one.entry.row.source in evidence.stale]:
        notes.append(f"The source of {listed(stale)} has changed since it was measured.")
    return notes


def _borrowed(rungs: list[Estimate]) -> list[str]:
    if not rungs:
        return []
    return [
        f"The sweep lacks {listed(one.entry.name for one in rungs)}. Such a row's compute is "
        "scaled from its backend's tuned row, by their ratio in another run."
    ]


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
            linear = ", and that time grows in step with it" * (len(furthest.basis) == 1)
            note += f" It assumes that the data still fits in memory{linear}."
        elif len(furthest.basis) == 1:
            note += " One size cannot show fixed costs, so this flatters the GPU."
        notes.append(note)
    if steps != case.steps:
        notes.append(f"Compute is scaled to {steps:,} steps from the {case.steps:,} measured.")
    if rough := [e.entry.name for e in named if e.from_a_fraction]:
        notes.append(f"The measured times of {listed(rough)} are themselves extrapolated.")
    return notes
