"""Choosing the implementation that answers a user's problem."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..backends import find_backends
from ..backends.gpu import NO_GPU, find_gpu
from ..core.errors import InputError, Unavailable
from ..core.implementation import Implementation
from ..core.problem import Arrays, Problem
from ..core.record import DeviceKind
from ..core.settings import Settings, require_known
from ..core.workload import Workload
from .plan import tuning_of
from .pool import Pool, target_of


@dataclass(frozen=True)
class Solution:
    outputs: Arrays
    implementation: Implementation
    device: DeviceKind


def candidates(
    workload: Workload, backend: str | None, variant: str | None
) -> list[Implementation]:
    """Best first: tuned before simple, and without a GPU, the CPU's own backend before the rest."""
    backends = find_backends()
    found = workload.implementations([backend] if backend else backends)
    if not found:
        raise InputError(f"{workload.name} has no implementation in {backend or 'any backend'}")
    if variant is not None:
        require_known("variant", [variant], dict.fromkeys(one.variant for one in found))
        found = [one for one in found if one.variant == variant]
    gpu = find_gpu()
    return sorted(
        (one for one in found if variant or one.level != "rung"),
        key=lambda one: (not (gpu or backends[one.backend].baseline), one.level != "tuned"),
    )


def solve_with_best(
    pool: Pool,
    workload: Workload,
    problem: Problem[Any],
    choices: Sequence[Implementation],
    settings: Settings,
    say: Callable[[str], None],
) -> Solution:
    """Raises the best choice's Unavailable if none can run."""
    refusals = []
    for one in choices:
        try:
            mode = pool.worker(target_of(one)).opened().mode
            if mode == "interpreter":
                say(f"{NO_GPU}, so {one.backend} runs in its interpreter, which is slow")
            outputs = pool.compute(workload, one, problem, tuning=_declared(one, settings))
        except Unavailable as refusal:
            refusals.append(Unavailable(f"{one.backend}: {refusal.reason}", refusal.remedy))
        else:
            return Solution(outputs, one, "gpu" if mode == "gpu" else "cpu")
    raise refusals[0]


def _declared(implementation: Implementation, settings: Settings) -> Mapping[str, int]:
    """No check follows a solve, so it takes only launch parameters that are meant to work."""
    tuning = tuning_of(implementation, settings)
    for key, value in tuning.items():
        if value not in (values := implementation.tunable[key]):
            raise InputError(f"--set {key}={value}: {implementation.key} takes {sorted(values)}")
    return tuning
