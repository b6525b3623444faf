"""Every mistake in every model, and each model's time from an edit to a result."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from fnmatch import fnmatch
from importlib import metadata
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from crosskernel.harness.planning.machine import describe_machine
from crosskernel.model.backend_catalogue import find_backends
from crosskernel.record.mistakes import (
    FORMAT,
    MISTAKES,
    RECORDED_MISTAKES,
    UNNOTICED,
    ModelMistakes,
    Observation,
    Outcome,
    Study,
    load_study,
)
from crosskernel.system.threads import usable_cores

from .models import models, sources_sha256
from .trial import PERCENT, Program, Trial

REPEATS = 3  # Of a mistake whose effect may be a matter of chance, and of a timed edit.
AGAIN = "run `python -m tools.mistakes` on a GPU"


class BrokenProgram(Exception):
    """A right program is not right here, so its mistakes would show nothing."""


def study(names: Iterable[str]) -> Study:
    machine = describe_machine()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(usable_cores()) as pool:
        programs = [
            Program(name, model, None if machine.gpu else model.without_gpu, Path(scratch, name))
            for name, model in ((name, models()[name]) for name in names)
        ]
        usual = [trial.output for trial in pool.map(_shown_right, programs)]
        checked = list(pool.map(_checker_works, programs))
        pending = [
            {mistake: pool.submit(_observe, *facts, mistake) for mistake in MISTAKES}
            for facts in zip(programs, usual, checked, strict=True)
        ]
        found = [{name: future.result() for name, future in own.items()} for own in pending]
        # Only now, with nothing else running.
        described = tuple(map(_describe, programs, checked, found))
    versions = {"python": machine.versions["python"]}
    versions |= dict(pair for program in programs for pair in _versions(program))
    return Study(
        format=FORMAT,
        date=datetime.now(UTC).date().isoformat(),
        machine=replace(machine, versions=versions),
        sha256=sources_sha256(),
        models=described,
    )


def faults(path: Path = RECORDED_MISTAKES) -> Iterator[str]:
    """Why the recorded study may not be released."""
    if not path.exists():
        yield f"mistakes: not recorded; {AGAIN}"
        return
    recorded = load_study(path)
    if recorded.sha256 != sources_sha256():
        yield f"mistakes: stale; {AGAIN}"
    by_name = {model.name: model.mistakes for model in recorded.models}
    for name in models():
        own = by_name.get(name, {})
        if missing := [m for m in MISTAKES if m not in own or own[m].outcome == "not run"]:
            yield f"mistakes: not run in {name}: {', '.join(missing)}; {AGAIN}"


def _shown_right(program: Program, percent: float = PERCENT) -> Trial:
    trial = program.run_right(percent)
    if trial.outcome != ("not run" if program.compile_only else "right answer"):
        ending = ": ".join(filter(None, [trial.outcome, trial.message]))
        raise BrokenProgram(f"{program.name}'s right program failed ({ending})\n{trial.output}")
    return trial


def _checker_works(program: Program) -> bool:
    """It is installed, and has nothing against the right program."""
    checker = program.model.checker
    if not checker or program.compile_only or not all(map(shutil.which, checker.command[:1])):
        return False
    return program.run_edited((), None, checker).outcome == "right answer"


def _observe(program: Program, usual: str, checked: bool, mistake: str) -> Observation:
    if reason := program.model.impossible.get(mistake):
        return Observation(outcome="impossible", message=reason)
    edits = program.model.mistakes[mistake]
    trials = [program.run_edited(edits, usual)]
    if trials[0].outcome == "not run":
        return Observation(outcome="not run", message="it compiles, and running it needs a GPU")
    caught = ""
    if trials[0].outcome in UNNOTICED:
        trials += [program.run_edited(edits, usual) for _ in range(REPEATS - 1)]
        if checked:
            trial = program.run_edited(edits, None, program.model.checker)
            caught = "" if trial.outcome in UNNOTICED else trial.message
    shown = min(trials, key=lambda trial: get_args(Outcome).index(trial.outcome))
    runs = tuple(trial.outcome for trial in trials)
    return Observation(outcome=shown.outcome, message=shown.message, runs=runs, checker=caught)


def _describe(program: Program, checked: bool, found: dict[str, Observation]) -> ModelMistakes:
    backend, checker = find_backends()[program.name], program.model.checker
    on_gpu = program.model.without_gpu and not program.without_gpu
    edits = () if program.compile_only else range(1, REPEATS + 1)
    return ModelMistakes(
        name=program.name,
        title=backend.title,
        colour=backend.colour,
        device=None if program.compile_only else "gpu" if on_gpu else "cpu",
        checker=checker.name if checker and checked else "",
        mistakes=found,
        edit_s=tuple(round(_shown_right(program, PERCENT + n).wall_s, 3) for n in edits),
    )


def _versions(program: Program) -> Iterator[tuple[str, str]]:
    for name in program.model.packages:
        if name == "gcc":
            yield name, subprocess.check_output([name, "-dumpfullversion"], text=True).strip()
        else:  # CuPy and NVRTC have a package for each version of CUDA.
            yield from (
                (one.name, one.version)
                for one in metadata.Distribution.discover()
                if fnmatch(one.name or "", name)
            )
