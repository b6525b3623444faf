"""Answering a user's problem with the best implementation that runs here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..backends import find_backends
from ..backends.gpu import NO_GPU, find_gpu
from ..core.errors import InputError, Unavailable
from ..core.implementation import Implementation
from ..core.judge import Judge
from ..core.modules import blaming
from ..core.problem import Arrays, Problem
from ..core.record import DeviceKind
from ..core.settings import Settings, require_known
from ..core.workload import Workload, with_variants
from .fitting import Room
from .plan import LAUNCH, launch_settings, require_rows, tuning_of
from .pool import Pool, target_of
from .worker import Failure


@dataclass(frozen=True, repr=False)
class Solved:
    workload: Workload
    problem: Problem[Any]
    outputs: Arrays
    implementation: Implementation
    device: DeviceKind

    @property
    def answer(self) -> dict[str, Any]:
        with blaming(self.workload.folder):
            answer = self.workload.module.answer(self.problem, self.outputs)
        chosen = self.implementation
        return {
            **answer,
            "backend": chosen.backend,
            "variant": chosen.variant,
            "device": self.device,
        }

    def write(self, path: Path) -> None:
        with blaming(self.workload.folder):
            try:
                self.workload.require("write")(self.problem, self.outputs, path)
            except OSError as error:
                raise InputError(f"{path}: {error.strerror or error}") from None


def solve_files(
    workload: Workload,
    files: Sequence[Path],
    backend: str | None,
    variant: str | None,
    settings: Settings,
    room: Room,
    say: Callable[[str], None],
) -> Solved:
    """With the best implementation that runs here. Raises its Unavailable if none can."""
    require_known("backend", [backend] if backend is not None else [], find_backends())
    require_rows(workload, room)
    choices = candidates(workload, backend, variant)
    tunable = [key for one in choices for key in launch_settings(one)]
    require_known("setting", settings, dict.fromkeys([*workload.parameters, *tunable]))
    workload.require("answer")
    problem = workload.read(files, settings)
    for note in problem.notes:
        say(note)
    refusals = []
    with Pool(cold_caches=False, timeout_s=None) as pool:
        for one in choices:
            try:
                mode = pool.worker(target_of(one)).opened().mode
                if mode == "interpreter":
                    say(f"{NO_GPU}, so {one.backend} runs in its interpreter, which is slow")
                tuning = _declared(one, settings)
                outputs = pool.compute(workload, one, problem, tuning=tuning, room=room)
            except Unavailable as refusal:
                refusals.append(Unavailable(f"{one.backend}: {refusal.reason}", refusal.remedy))
            else:
                # A workload may leave part of an output unused, so its own check has the last word.
                unwritten = pool.unwritten(one, problem, outputs)
                if unwritten and not Judge(workload, problem).check(outputs).passed:
                    raise Failure(f"{one.key} is wrong: {unwritten}")
                return Solved(workload, problem, outputs, one, "gpu" if mode == "gpu" else "cpu")
    raise refusals[0]


def candidates(
    workload: Workload, backend: str | None, variant: str | None
) -> list[Implementation]:
    """Best first: tuned before simple, and without a GPU, the CPU's own backend before the rest."""
    backends = find_backends()
    found = workload.implementations([backend] if backend else backends)
    if not found:
        raise InputError(f"{workload.name} has no implementation in {backend or 'any backend'}")
    if variant is not None:
        known = dict.fromkeys([*(one.variant for one in found), "tuned"])
        require_known("variant", [variant], known)
    best = with_variants(found, ["tuned"])
    found = with_variants(found, [variant] if variant else ["simple", "tuned"])
    if not found:
        raise InputError(f"{workload.name} has only rungs here; name one with --variant")
    gpu = find_gpu()
    return sorted(
        found, key=lambda one: (not (gpu or backends[one.backend].baseline), one not in best)
    )


def _declared(implementation: Implementation, settings: Settings) -> Mapping[str, int]:
    """No check follows a solve, so it takes only launch parameters that are meant to work."""
    tuning = tuning_of(implementation, settings)
    for key, value in tuning.items():
        if value not in (values := implementation.tunable[key]):
            raise InputError(
                f"--set {LAUNCH}{key}={value}: {implementation.key} takes {sorted(values)}"
            )
    return tuning
