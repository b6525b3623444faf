"""Kernel-only time, from CUPTI through torch.profiler, which sees every backend's launches."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Activity:
    name: str
    start_s: float
    duration_s: float

    @property
    def crosses_the_bus(self) -> bool:
        return self.name.startswith(("Memcpy HtoD", "Memcpy DtoH"))


def trace(action: Callable[[], object]) -> list[Activity] | None:
    """What the GPU did during `action`, which must synchronise. None without torch for CUDA."""
    try:
        import torch
    except (ImportError, OSError):
        return None
    if not torch.cuda.is_available():
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with torch.autograd.profiler.profile(
            use_device="cuda", use_cpu=False, use_kineto=True
        ) as p:
            action()
    return [
        Activity(event.name(), event.start_ns() / 1e9, event.duration_ns() / 1e9)
        for event in p.kineto_results.events()
        if event.device_type() == torch.autograd.DeviceType.CUDA
    ]


def kernel_time(
    action: Callable[[], object],
    before: Callable[[], object],
    rounds: int,
    after: Callable[[], object] = lambda: None,
) -> tuple[float, int] | None:
    """The median time that the GPU was busy, and the launches in one call."""
    found = []
    for _ in range(rounds):
        before()
        if (activities := trace(action)) is None:
            return None
        after()
        if kernels := [a for a in activities if not a.crosses_the_bus]:
            found.append((sum(kernel.duration_s for kernel in kernels), len(kernels)))
    return sorted(found)[len(found) // 2] if found else None
