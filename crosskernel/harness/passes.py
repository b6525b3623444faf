"""The measuring passes over a call that has passed its check."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ..core.record import Phases, Policy, Timing
from ..core.statistics import summarise
from . import telemetry
from .call import Call
from .flush import make_flush
from .profiling import kernel_time
from .sampling import clock, sample

SLOW_S = 0.1  # From here on, one call is steady enough for the figures that do not rank.


@dataclass(frozen=True)
class Measured:
    total: Timing
    compute: Timing
    stages_s: dict[str, float]
    phases: Phases | None = None
    kernel_s: float | None = None
    launches: int | None = None
    energy_j: float | None = None
    throttles: tuple[str, ...] = ()


class Passes:
    def __init__(self, call: Call, policy: Policy) -> None:
        self.call, self.policy = call, policy
        self.flush = make_flush(call.device, call.path)
        self.throttles: set[str] = set()

    def measure(self, brief: bool = False) -> Measured:
        """The totals come last, so the call is left holding its last timed round's outputs."""
        if not self.call.on_gpu:
            return self._measure_on_host()
        call = self.call
        phases, computes = self._phases()
        call.allocate()
        call.upload()
        compute = sample(self._resident_round, self.policy, computes)
        if brief:
            return Measured(sample(self._round, self.policy), compute, {}, phases)
        stages_s = self._stages(self._synchronised(call.compute))
        rounds = 1 if compute.median_s > SLOW_S else 3
        kernel = kernel_time(self._synchronised(call.compute), self.flush, rounds)
        call.free()
        power_w = telemetry.power_w(call.whole)
        total = sample(self._round, self.policy)
        return Measured(
            total,
            compute,
            stages_s,
            phases,
            kernel_s=kernel[0] if kernel else None,
            launches=kernel[1] if kernel else None,
            energy_j=power_w and power_w * total.median_s,
            throttles=tuple(sorted(self.throttles)),
        )

    def _measure_on_host(self) -> Measured:
        """With nothing to synchronise, the stages are read off the timed rounds themselves."""
        totals: list[Timing] = []
        stages_s = self._stages(lambda: totals.append(sample(self._round, self.policy)))
        (total,) = totals
        share = total.median_s / sum(total.samples_s)
        return Measured(total, total, {name: s * share for name, s in stages_s.items()})

    def _prepare(self) -> None:
        # The pool hands the same blocks to the same requests, so the round starts from poison.
        self.call.poison()
        self.call.free()
        self.flush()

    def _round(self) -> float:
        self._prepare()
        seconds = clock(self.call.whole)
        if self.call.on_gpu:
            self.throttles |= telemetry.throttles()
        return seconds

    def _resident_round(self) -> float:
        self.flush()
        return clock(self._synchronised(self.call.compute))

    def _phases(self) -> tuple[Phases, list[float]]:
        call = self.call
        times: dict[str, list[float]] = defaultdict(list)
        for _ in range(self.policy.min_rounds):
            self._prepare()
            for phase in (call.allocate, call.upload, call.compute, call.download, call.free):
                self.flush()
                times[phase.__name__].append(clock(self._synchronised(phase)))
        computes = times.pop("compute")
        return Phases(**{name: summarise(values) for name, values in times.items()}), computes

    def _stages(self, action: Callable[[], object]) -> dict[str, float]:
        job, synchronise = self.call.job, self.call.device.synchronise
        seconds: dict[str, float] = defaultdict(float)

        @contextmanager
        def stage(name: str) -> Iterator[None]:
            synchronise()
            start = time.perf_counter()
            yield
            synchronise()
            seconds[name] += time.perf_counter() - start

        untimed, job.stage = job.stage, stage
        try:
            action()
        finally:
            job.stage = untimed
        return dict(seconds)

    def _synchronised(self, action: Callable[[], object]) -> Callable[[], None]:
        def run() -> None:
            action()
            self.call.device.synchronise()

        return run
