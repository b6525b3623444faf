"""One row, from its first call to its outcome."""

import dataclasses
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from ..backends import find_backends
from ..backends.gpu import NO_GPU, find_gpu
from ..core.checks import failed
from ..core.errors import InputError, Unavailable
from ..core.implementation import Peer
from ..core.record import Check, Row
from .anonymity import without_folders
from .budget import DOUBTFUL, choose_fraction, first_fraction, growth
from .compiling import FirstCall
from .figures import with_times
from .fitting import DoesNotFit
from .plan import Item
from .pool import choose_memory
from .runner import Started, Task
from .subject import Part, Subject
from .worker import Failure, TimedOut, Worker

_REASON_LENGTH = 400
_BRIEF_S = 0.1
_LONG_S = 5.0  # A wait worth announcing.


@dataclasses.dataclass(frozen=True)
class Probe:
    """The first calls on one part of the problem."""

    started: Started
    warm_s: float | None

    @property
    def seconds(self) -> float:
        return self.warm_s or self.started.first_s


class Trial:
    def __init__(
        self,
        item: Item,
        subject: Subject,
        worker: Worker,
        say: Callable[[str], None],
        brief: bool = False,
    ) -> None:
        """A brief trial times the whole problem for a few rounds, and profiles nothing."""
        self.item, self.subject, self.worker, self.options = item, subject, worker, item.options
        self.say, self.brief = say, brief
        self.peer = item.program if isinstance(item.program, Peer) else None
        self.details = ""  # Of a failure: for the terminal, never the record.
        self.started: Started | None = None  # The latest first call.
        self.probes: dict[float, Probe] = {}  # By fraction, in the order that they ran.
        self.asked = 1.0  # The fraction that the worker was last given.
        self.row = Row(
            workload=item.workload.name,
            case=item.case_name,
            backend=item.backend,
            variant=item.variant,
            level=item.level,
            outcome="error",
            source=None if isinstance(item.program, Peer) else item.program.key,
        )

    def first_task(self) -> Task:
        return self._task(self.subject, self._first_fraction())

    def run(self, ahead: FirstCall | None = None) -> Row:
        """`ahead` is what came of `first_task`, if the worker has been given it already."""
        try:
            if isinstance(ahead, TimedOut):
                raise ahead
            mode = self.worker.opened().mode
            if mode == "compiler":
                return self._compile()
            return self._interpret() if mode == "interpreter" else self._time(mode == "gpu", ahead)
        except Unavailable as missing:
            return self._end("unavailable", missing.reason, remedy=missing.remedy, device=None)
        except TimedOut as failure:
            return self._end("timeout", failure.message)
        except Failure as failure:
            self.details = failure.details
            if too_old := self._too_old():
                return self._end("unavailable", f"{too_old}: {failure.message}", device=None)
            return self._end("error", failure.message)

    def _compile(self) -> Row:
        self._start(self.subject, 1.0)
        return self._end("compiled", f"{NO_GPU}, so it was compiled but not run")

    def _interpret(self) -> Row:
        item, subject = self.item, self.subject
        if item.case is None or self.options.size != "tiny":
            case = item.case or next(iter(item.workload.cases.values()))
            tiny = dataclasses.replace(self.options, size="tiny", settings={})
            subject = Subject(item.workload, case, case.name, tiny)
        try:
            self._start(subject, 1.0)
            check = self._check(subject, subject.part(1.0))
        finally:
            if subject is not self.subject:
                subject.close()
        if not check.passed:
            return self._end("wrong", check.detail, check=check)
        reason = f"{NO_GPU}, so it ran in an interpreter, on {subject.problem.shape}"
        return self._end("checked", reason, check=check)

    def _time(self, on_gpu: bool, ahead: Started | None) -> Row:
        # By its file, since a tuned row may have only the simple one's.
        simple = (self.row.source or "").endswith("_simple")
        serial = simple and find_backends()[self.item.backend].simple_is_serial
        serial = self.peer.serial if self.peer else serial
        self.row = replace(
            self.row,
            device="gpu" if on_gpu else "cpu",
            threads=None if on_gpu else 1 if serial else self.options.threads,
        )
        part, probe = self._fit()
        compiles = bool(self.worker.target.cache_variables)
        self.row = replace(self.row, fraction=part.fraction)
        if not self.peer and not (check := self._check(self.subject, part)).passed:
            return self._end("wrong", check.detail, check=check)
        policy = self.options.policy()
        if self.brief:
            policy = replace(policy, sampling_cap_s=_BRIEF_S)
        calls = 2 * policy.min_rounds + 3 if on_gpu else policy.min_rounds
        if calls * probe.seconds > _LONG_S and (probe.warm_s or not compiles):
            share = f" on {part.fraction:.3g} of the work" if part.fraction < 1 else ""
            self.say(f"about {calls * probe.seconds:.0f} s to measure{share}")
        measured = self.worker.call("measure", policy, self.brief)
        self.worker.call("run_audit")
        check = self._check(self.subject, part)
        if not (check.passed or self.peer):
            return self._end("wrong", f"in its last timed round, {check.detail}", check=check)
        self.row = replace(self.row, check=check, outcome="ok")
        if self.peer and self.peer.note:
            self.row = replace(self.row, notes=(self.peer.note,))
        if compiles and not self.brief:
            first = next(iter(self.probes.values()))
            started = ahead or first.started
            self.row = replace(
                self.row,
                compile_s=max(0.0, started.first_s - (first.warm_s or measured.total.median_s)),
                compile_cache="cold" if started.cold else "warm",
            )
        return with_times(self.row, measured)

    def _first_fraction(self) -> float:
        serial_peer = self.peer is not None and self.peer.serial
        on_gpu, budget_s = self.worker.on_gpu, self.options.budget_s
        return first_fraction(self.subject.work, on_gpu, budget_s, serial_peer)

    def _fit(self) -> tuple[Part, Probe]:
        """Leave the worker with the part of the problem that it will be timed on."""
        subject, budget_s = self.subject, self.options.budget_s
        if self.brief:
            return subject.part(1.0), Probe(self._start(subject, 1.0), None)
        first, most = self._first_fraction(), 1.0
        while True:
            try:
                asked = choose_fraction(self._seconds, first, most, budget_s)
                break
            except DoesNotFit:
                most = self.asked / 2
                if subject.part(most).fraction >= subject.part(self.asked).fraction:
                    raise
        part = subject.part(asked)
        if part.fraction < 1 and (rate := growth(self._seconds, asked)) < DOUBTFUL:
            warning = (
                f"the part that ran took only {rate:.1f}× as long as half of it, so the "
                "extrapolated time is far too high; raise --budget"
            )
            self.row = replace(self.row, warnings=(warning,))
        if subject.part(self.asked).fraction != part.fraction:
            self._start(subject, asked)
        return part, self.probes[part.fraction]

    def _seconds(self, asked: float) -> float:
        fraction = self.subject.part(asked).fraction
        if fraction not in self.probes:
            started = self._start(self.subject, asked)
            # A first call also compiles. That cannot matter if all of the work fits even so.
            settled = fraction == 1 and started.first_s <= self.options.budget_s
            again = self.worker.target.cache_variables and not settled
            self.probes[fraction] = Probe(started, self.worker.call("again") if again else None)
        return self.probes[fraction].seconds

    def _task(self, subject: Subject, asked: float) -> Task:
        program = self.item.program
        return Task(
            self.item.workload.folder,
            subject.pickled,
            program.name if isinstance(program, Peer) else program,
            choose_memory(program, self.worker.opened(), self.options.memory),
            self.item.tuning,
            asked if subject.part(asked).fraction < 1 else 1.0,
            room=self.options.room,
        )

    def _start(self, subject: Subject, asked: float) -> Started:
        self.asked = asked
        try:
            started: Started = self.worker.call("start", self._task(subject, asked))
        except InputError as error:  # This implementation's own. The oracle's ends the run.
            raise Failure(str(error)) from None
        self.started = started
        self.row = replace(self.row, tuning=started.tuning)
        if self.worker.on_gpu:
            self.row = replace(
                self.row, memory=started.memory, peak_device_bytes=started.peak_bytes
            )
        return started

    def _check(self, subject: Subject, part: Part) -> Check:
        assert self.started is not None
        if changed := self.started.changed_inputs or self.worker.call("changed_inputs"):
            return failed("changed inputs", f"it changed its input {', '.join(changed)}")
        seen = self.worker.call("fingerprint")
        return subject.judge(part, seen, lambda: self.worker.call("outputs"), self.say)

    def _too_old(self) -> str:
        gpu, backend = find_gpu(), find_backends().get(self.item.backend)
        if gpu and backend and gpu.hardware.capability < backend.least_capability:
            return f"{backend.title} does not support cards before sm_{backend.least_capability}"
        return ""

    def _end(self, outcome: Any, reason: str, **fields: Any) -> Row:
        reason = " ".join(without_folders(reason).split())
        # A compiler's message starts with where, and ends with why.
        if len(reason) > _REASON_LENGTH:
            reason = f"{reason[: _REASON_LENGTH // 2]} … {reason[-_REASON_LENGTH // 2 :]}"
        return replace(self.row, outcome=outcome, reason=reason, **fields)
