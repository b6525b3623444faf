"""Timing a call that has passed its check. The outputs of every round are verified too."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial

from ...devices import telemetry
from ...record.schema import Distribution, Phases, Policy, Streaming, Timing
from ...record.statistics import summarise
from ..scaling.streaming import StreamedCall
from .flush import make_flush
from .profiling import LocalBytes, Profile, profile
from .sampling import clock, sample
from .thread_count import ThreadCount
from .verification import Verifier

SLOW_S = 0.1  # A call this slow is steady, so one round is enough for times that do not rank.
# Judging new outputs counts toward the time that sampling may take, at this rate. So a kernel
# whose atomics give another output in every round gets fewer rounds, and each is judged.
JUDGING_RATE = 0.5
# Verifying leaves the host's caches cold, which costs the next launch up to 0.15 ms. So quick
# rounds go in bursts that are verified afterwards, and the first of each burst is only a warm-up.
BURST, QUICK_S = 5, 0.02
_MOST_COPIED_BYTES = 16 << 20  # Of one call's outputs, to be copied aside on the host.


@dataclass(frozen=True)
class Measured:
    total: Timing
    compute: Timing
    stages_s: dict[str, float]
    phases: Phases | None = None
    profile: Profile | None = None
    energy_j: float | None = None
    throttles: tuple[str, ...] = ()
    streaming: Streaming | None = None
    distribution: Distribution | None = None
    total_native: Timing | None = None
    threads: int | None = None  # The threads that a CPU row used, if that could be told.


class Measurer:
    bursts = True

    def __init__(
        self,
        verifier: Verifier,
        policy: Policy,
        limit_bytes: int | None = None,
        judging_s: float = 0.0,
        local_bytes: LocalBytes | None = None,
    ) -> None:
        """`judging_s` is what the parent takes to judge one set of outputs."""
        self.verifier, self.call, self.policy = verifier, verifier.call, policy
        self.limit_bytes, self.judging_s, self.local_bytes = limit_bytes, judging_s, local_bytes
        self.flush = make_flush(self.call.device, self.call.path)
        self.throttles: set[str] = set()
        self.threads = ThreadCount()
        self._rounds_s = 0.0  # Of all whole rounds, warm-ups too.

    def measure(self, brief: bool = False) -> Measured:
        """Totals are timed last, so that the second input then gets the same addresses."""
        if isinstance(self.call, StreamedCall):
            return self._measure_streamed(self.call)
        if not self.call.on_gpu:
            return self._measure_on_host()
        call = self.call
        if call.resident:
            return self._measure_resident()
        phases, computes = self._phases()
        call.allocate()
        call.upload()
        compute = self._computes(computes)
        if brief:
            return Measured(self._totals(), compute, {}, phases)
        self._prepare_resident()
        stages_s = self._stages(self._synchronised(call.compute))
        self._verify_resident()
        slow = compute.median_s > SLOW_S
        kernels = self._profile(slow)
        call.free()
        native = self._total_native(slow) if call.memory == "staged" else None
        # Verifying between these calls would leave the board idle, so only the last one is.
        power_w = None
        if call.metered and self.policy.energy:
            power_w = telemetry.power_w(call.whole)
            self.verifier.after_call()
        total = self._totals()
        return Measured(
            total,
            compute,
            stages_s,
            phases,
            kernels,
            energy_j=power_w and power_w * total.median_s,
            throttles=tuple(sorted(self.throttles)),
            total_native=total if call.memory == "native" else native,
        )

    def _measure_resident(self) -> Measured:
        self.call.allocate()
        self.call.upload()
        compute = self._computes([self._resident_round()])
        throttles = tuple(sorted(telemetry.throttles()))
        kernels = self._profile(compute.median_s > SLOW_S)
        self.verifier.check_inputs()
        self.call.free()
        return Measured(compute, compute, {}, None, kernels, throttles=throttles)

    def _profile(self, slow: bool) -> Profile | None:
        if self.call.device.hardware.adapter:  # The profiler sees only CUDA.
            return None
        compute, rounds = self._synchronised(self.call.compute), 1 if slow else 3
        before, after = self._prepare_resident, self._verify_resident
        return profile(compute, before, rounds, after, self.local_bytes)

    def _total_native(self, slow: bool) -> Timing | None:
        """The total on the native path. It does not rank, so a warm-up and a few rounds do."""
        self.call.use_path("native")
        try:
            rounds = [self._round() for _ in range(2 if slow else 4)]
        except (TypeError, AttributeError):  # It needs the staged path's kind of array.
            return None
        finally:
            self.call.use_path("staged")
            self._round()  # Fills the pool again.
        return summarise(rounds[1:])

    def _measure_on_host(self) -> Measured:
        """With nothing to synchronise, the stages are read off the timed rounds themselves."""
        totals: list[Timing] = []
        stages_s = self._stages(lambda: totals.append(self._totals()))
        (total,) = totals
        stages_s = {name: s * total.median_s / self._rounds_s for name, s in stages_s.items()}
        return Measured(total, total, stages_s, threads=self.threads.used(self._rounds_s))

    def _measure_streamed(self, call: StreamedCall) -> Measured:
        """Overlapped copies and kernels cannot be told apart, so serial rounds give the parts."""
        call.overlap = False
        rounds = [
            (self._round(), call.pipeline.up.seconds, call.pipeline.down.seconds)
            for _ in range(self.policy.min_rounds)
        ]
        call.overlap = True
        total = self._sample(self._round)
        serial, upload, download = map(summarise, zip(*rounds, strict=True))
        first = call.chunks[0]
        streaming = Streaming(
            chunks=len(call.chunks),
            chunk_bytes=sum(call.buffers[f"{name} {first.slot}"].nbytes for name in call.streamed),
            resident_share=sum(chunk.stays for chunk in call.chunks) / len(call.chunks),
            limit_bytes=self.limit_bytes,
            uploaded_bytes=call.pipeline.up.bytes,
            downloaded_bytes=call.pipeline.down.bytes,
            serial=serial,
            upload=upload,
            download=download,
        )
        compute = summarise([whole_s - up_s - down_s for whole_s, up_s, down_s in rounds])
        throttles = tuple(sorted(self.throttles))
        return Measured(
            total,
            compute if call.on_gpu else total,
            {},
            throttles=throttles,
            streaming=streaming,
            threads=self.threads.shares or None,
        )

    def clock(self, action: Callable[[], object]) -> float:
        return clock(action)

    def now(self) -> float:
        return time.perf_counter() + JUDGING_RATE * self.judging_s * self.verifier.new_outputs

    def _sample(self, once: Callable[[], float], earlier: Sequence[float] = ()) -> Timing:
        return sample(once, self.policy, earlier, self.now)

    def _prepare(self) -> None:
        # The pool hands the same blocks to the same requests, so the round starts from poison.
        self.call.poison()
        self.call.free()
        self.flush()

    def _totals(self) -> Timing:
        first_s = self._round()
        small = self.call.problem.download_bytes <= _MOST_COPIED_BYTES
        if not (self.bursts and small and first_s < QUICK_S):
            return self._sample(self._round, [first_s])
        return self._in_bursts(lambda: (self._unverified_round(), self.verifier.postponed()))

    def _computes(self, earlier_s: list[float]) -> Timing:
        call = self.call
        room_bytes = 0 if self.limit_bytes else (telemetry.free_bytes() or 0) // 4
        fits = (1 + BURST) * call.problem.download_bytes <= room_bytes
        if not (self.bursts and fits and min(earlier_s) < QUICK_S):
            return self._sample(self._resident_round, earlier_s)

        def once() -> tuple[float, Callable[[], None]]:
            self._prepare_resident()
            seconds = self.clock(self._synchronised(call.compute))
            return seconds, partial(self._verify_resident, call.set_outputs_aside())

        return self._in_bursts(once)

    def _in_bursts(self, once: Callable[[], tuple[float, Callable[[], None]]]) -> Timing:
        """`once` gives a round's seconds, and what verifies that round."""

        def samples_s() -> Iterator[float]:
            while True:
                with self._counting_threads():
                    burst = [once() for _ in range(1 + BURST)]
                times_s = [seconds for seconds, _ in burst[1:]]
                while burst:
                    burst.pop(0)[1]()
                yield from times_s

        return self._sample(samples_s().__next__)

    def _round(self) -> float:
        with self._counting_threads():
            seconds = self._unverified_round()
        self.verifier.after_call()
        return seconds

    def _unverified_round(self) -> float:
        self._prepare()
        seconds = self.clock(self.call.whole)
        self.verifier.glimpse()
        self._rounds_s += seconds
        if self.call.on_gpu:
            self.throttles |= telemetry.throttles()
        return seconds

    def _counting_threads(self) -> AbstractContextManager[None]:
        return nullcontext() if self.call.on_gpu else self.threads.watching()

    def _prepare_resident(self) -> None:
        self.call.poison(host_too=False)
        self.flush()

    def _verify_resident(self, download: Callable[[], None] | None = None) -> None:
        (download or self.call.download)()
        self.verifier.after_call()

    def _resident_round(self) -> float:
        self._prepare_resident()
        seconds = self.clock(self._synchronised(self.call.compute))
        self._verify_resident()
        return seconds

    def _phases(self) -> tuple[Phases, list[float]]:
        call = self.call
        times: dict[str, list[float]] = defaultdict(list)
        for _ in range(self.policy.min_rounds):
            self._prepare()
            for phase in (call.allocate, call.upload, call.compute, call.download, call.free):
                self.flush()
                times[phase.__name__].append(self.clock(self._synchronised(phase)))
            self.verifier.after_call()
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
