"""One row, from its first call to its outcome."""

import dataclasses
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from ..devices.gpu import NO_GPU, find_gpu
from ..model.backend_catalogue import find_backends
from ..model.checks.elements import worst_of
from ..model.implementation import Peer
from ..record.anonymity import without_folders
from ..record.schema import NEEDS_GPU, Check, Memory, Row
from ..system.errors import InputError, Unavailable
from .measuring.metrics import with_times
from .measuring.verification import Evidence
from .planning.budget import DOUBTFUL, choose_fraction, first_fraction, growth
from .planning.interpreted import interpreted_case
from .planning.plan import PlannedRow
from .planning.prepared_case import Part, PreparedCase
from .provenance import effort_as_run
from .workers.compiling import FirstCall
from .workers.fitting import DoesNotFit
from .workers.messages import NARROWED, Started, WorkerRequest
from .workers.pool import path_for
from .workers.runner import Runner
from .workers.worker import Failure, InProcess, TimedOut, Worker

_REASON_LENGTH = 400
_BRIEF_S = 0.1
_LONG_S = 5.0  # A wait worth announcing.
_UNTIMED_CALLS = 7  # After the first, with --check-only: as many as the shortest timing makes.


@dataclasses.dataclass(frozen=True)
class Probe:
    """The first calls on one part of the problem."""

    started: Started
    warm_s: float | None

    @property
    def seconds(self) -> float:
        return self.warm_s or self.started.first_s


class RowMeasurement:
    def __init__(
        self,
        planned: PlannedRow,
        prepared: PreparedCase,
        worker: Worker,
        path: Memory,
        say: Callable[[str], None],
        brief: bool = False,
    ) -> None:
        """A brief measurement times the whole problem for a few rounds, and profiles nothing."""
        self.planned, self.prepared, self.worker, self.options = (
            planned,
            prepared,
            worker,
            planned.options,
        )
        self.path, self.say, self.brief = path, say, brief
        self.peer = planned.program if isinstance(planned.program, Peer) else None
        self.is_baseline = not isinstance(planned.program, Peer) and planned.program.is_baseline
        self.may_be_inexact = bool(self.peer or self.is_baseline)
        self.details = ""  # Of a failure: for the terminal, never the record.
        self.started: Started | None = None  # The latest first call.
        self.probes: dict[float, Probe] = {}  # By fraction, in the order that they ran.
        self.unjudged: list[tuple[float, Evidence]] = []  # Each with its part's fraction.
        self.asked = 1.0  # The fraction that the worker was last given.
        self.row = Row(
            workload=planned.workload.name,
            case=planned.case_name,
            backend=planned.backend,
            variant=planned.variant,
            level=planned.level,
            dtype=prepared.dtype,
            outcome="error",
            source=None if isinstance(planned.program, Peer) else planned.program.key,
            other_algorithm=self.peer.other_algorithm if self.peer else "",
            is_baseline=self.is_baseline,
        )

    def first_request(self) -> WorkerRequest:
        return self._request(self.prepared, self._first_fraction())

    def run(self, ahead: FirstCall | None = None) -> Row:
        """Check and time the row. `ahead` is the result of its first call, if already made."""
        try:
            if isinstance(ahead, TimedOut):
                raise ahead
            if self.peer and self.peer.gpu_only and not find_gpu():  # No install would help.
                raise Unavailable(f"{NEEDS_GPU}, and {NO_GPU}")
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
        self._start(self.prepared, 1.0)
        return self._end("compiled", f"{NO_GPU}, so it was compiled but not run")

    def _interpret(self) -> Row:
        opened = self.worker.opened()
        with interpreted_case(self.prepared, opened.why_untimed) as prepared:
            if not prepared.case:
                self.say("checking your file, untimed, which can take a minute")
            self._start(prepared, 1.0)
            check = self._judge(prepared)
            assert check is not None
            check = self._on_second_input(prepared, check)
        if not check.passed:
            return self._end("wrong", check.detail, check=check)
        where = "untimed" if opened.adapter else find_backends()[self.planned.backend].checked_in
        reason = f"{opened.why_untimed}, so it ran {where}, on {prepared.problem.shape}"
        return self._end("checked", reason, check=check)

    def _time(self, on_gpu: bool, ahead: Started | None) -> Row:
        target = self.worker.target
        serial = self.planned.level == "simple" and target.described_backend.simple_is_serial
        serial = self.peer.serial if self.peer else serial
        if ahead:
            self.unjudged.append(
                (self.prepared.part(self._first_fraction()).fraction, ahead.evidence)
            )
        self.row = replace(
            self.row,
            device="gpu" if on_gpu else "cpu",
            threads=None if on_gpu else 1 if serial else self.options.threads,
        )
        part, probe = self._fit()
        compiles = bool(self.worker.target.cache_variables)
        self.row = replace(self.row, fraction=part.fraction)
        first_check = self._judge(self.prepared)
        if first_check and not (first_check.passed or self.may_be_inexact):
            return self._end("wrong", first_check.detail, check=first_check)
        if self.options.check_only or probe.started.interpreted:
            return self._check_untimed(part, first_check, probe.started.interpreted)
        policy = self.options.policy()
        if self.brief:
            policy = replace(policy, sampling_cap_s=_BRIEF_S)
        calls = 2 * policy.min_rounds + 3 if on_gpu else policy.min_rounds
        if calls * probe.seconds > _LONG_S and (probe.warm_s or not compiles):
            share = f" on {part.fraction:.3g} of the work" if part.fraction < 1 else ""
            self.say(f"about {calls * probe.seconds:.0f} s to measure{share}")
        measured = self.worker.call(Runner.measure, policy, self.brief, part.judging_s)
        self.worker.call(Runner.run_audit, part.folder)
        self.unjudged.append((part.fraction, self.worker.call(Runner.evidence)))
        failed_before = first_check if first_check and not first_check.passed else None
        checks = [failed_before] if failed_before else [first_check, self._judge(self.prepared)]
        check = self._on_second_input(self.prepared, worst_of(filter(None, checks)))
        if not (check.passed or self.may_be_inexact):
            return self._end("wrong", check.detail, check=check)
        self.row = replace(self.row, check=check, outcome="ok")
        if self.peer and self.peer.note:
            self._note(self.peer.note)
        self._warn_of_launcher(probe.started)
        if compiles and not self.brief:
            first = next(iter(self.probes.values()))
            started = ahead or first.started
            self.row = replace(
                self.row,
                compile_s=max(0.0, started.first_s - (first.warm_s or measured.total.median_s)),
                compile_cache="cold" if started.cold else "warm",
            )
        elif (first_compute_s := probe.started.first_compute_s) is not None:
            compile_s = max(0.0, first_compute_s - measured.compute.median_s)
            self.row = replace(self.row, compile_s=compile_s, compile_cache="own")
        if measured.threads is None and not self.peer:  # Its rounds were too short to tell.
            by_hand = target.described_backend.simple_is_serial
            measured = dataclasses.replace(measured, threads=1) if by_hand else measured
        return with_times(self.row, measured)

    def _check_untimed(self, part: Part, first_check: Check | None, interpreted: bool) -> Row:
        """More calls stand in for the timed ones, to catch a kernel that is wrong now and then."""
        for _ in range(0 if interpreted else _UNTIMED_CALLS):
            self.worker.call(Runner.again)
        self.worker.call(Runner.run_audit, part.folder)
        self.unjudged.append((part.fraction, self.worker.call(Runner.evidence)))
        checks = filter(None, [first_check, self._judge(self.prepared)])
        check = self._on_second_input(self.prepared, worst_of(checks))
        if not (check.passed or self.is_baseline):
            return self._end("wrong", check.detail, check=check)
        if interpreted:
            reason = "it ran in an interpreter, so it was not timed"
            return self._end("checked", reason, check=check, device=None, threads=None, memory=None)
        reason = f"it ran on the {str(self.row.device).upper()}, on {part.problem.shape}"
        return self._end("checked", reason, check=check)

    def _first_fraction(self) -> float:
        serial_peer = self.peer is not None and self.peer.serial
        on_gpu, budget_s = self.worker.on_gpu, self.options.budget_s
        return first_fraction(self.prepared.work, on_gpu, budget_s, serial_peer)

    def _fit(self) -> tuple[Part, Probe]:
        """Leave the worker with the part of the problem that it will be timed on."""
        prepared, budget_s = self.prepared, self.options.budget_s
        if self.brief:
            return prepared.part(1.0), Probe(self._start(prepared, 1.0), None)
        first, most = self._first_fraction(), 1.0
        while True:
            try:
                asked = choose_fraction(self._seconds, first, most, budget_s, self._idles)
                break
            except DoesNotFit:
                most = self.asked / 2
                if prepared.part(most).fraction >= prepared.part(self.asked).fraction:
                    raise
        asked = prepared.within_memory(asked)
        part = prepared.part(asked)
        if part.fraction < 1 and not self.options.check_only and (doubt := self._doubt(asked)):
            warning = f"the part that ran {doubt}; raise --budget"
            self.row = replace(self.row, unrepresentative=True, warnings=(warning,))
        if prepared.part(self.asked).fraction != part.fraction:
            self._start(prepared, asked)
        return part, self.probes[part.fraction]

    def _doubt(self, asked: float) -> str:
        """Why this fraction's time cannot be scaled up to the whole, or "" if it can."""
        so = "so the extrapolated time is far too high"
        if self.prepared.part(asked / 2) is self.prepared.part(asked):
            return "is the workload's smallest, so the extrapolated time could not be tested"
        if (rate := growth(self._seconds, asked)) < DOUBTFUL:
            return f"took only {rate:.1f}× as long as half of it, {so}"
        return f"left threads idle, {so}" if self._idles(asked) else ""

    def _idles(self, asked: float) -> bool:
        shares = self.probes[self.prepared.part(asked).fraction].started.shares
        return 0 < shares < (self.row.threads or 0)

    def _seconds(self, asked: float) -> float:
        if (held := self.prepared.within_memory(asked)) < asked:
            return self._seconds(held) * asked / held
        fraction = self.prepared.part(asked).fraction
        if fraction not in self.probes:
            started = self._start(self.prepared, asked)
            # A first call also compiles. That cannot matter if all of the work fits even so.
            settled = fraction == 1 and started.first_s <= self.options.budget_s
            again = self.worker.target.cache_variables and not settled
            self.probes[fraction] = Probe(
                started, self.worker.call(Runner.again) if again else None
            )
            if again:
                self.unjudged.append((fraction, self.worker.call(Runner.evidence)))
        return self.probes[fraction].seconds

    def _request(self, prepared: PreparedCase, asked: float) -> WorkerRequest:
        return dataclasses.replace(
            WorkerRequest.of(self.planned.workload, prepared.pickled, self.planned.program),
            memory=path_for(self.worker, self.path),
            tuning=self.planned.tuning,
            fraction=prepared.part(asked).asked,
            memory_limit=self.options.memory_limit,
            outputs_folder=prepared.part(asked).folder,
        )

    def _start(self, prepared: PreparedCase, asked: float) -> Started:
        self.asked = asked
        self.worker.opened()
        program, request = self.planned.program, self._request(prepared, asked)
        try:
            started = self.worker.call(Runner.start, request)
            if not isinstance(program, Peer):
                files, effort = effort_as_run(program, started.unused_files)
                self.row = replace(self.row, files=files, effort=effort)
        except InputError as error:  # It is this implementation's fault, so only this row fails.
            raise Failure(str(error)) from None
        self.started = started
        self.unjudged.append((prepared.part(asked).fraction, started.evidence))
        self.row = replace(self.row, tuning=started.tuning)
        if (adapter := self.worker.opened().adapter) and not self.row.api:
            self._note(f"it ran through {adapter.api}, on the {adapter.name}")
            forced = NARROWED if started.narrowed else ""
            self.row = replace(self.row, api=adapter.api, forced_difference=forced)
        if self.worker.on_gpu:
            self.row = replace(
                self.row, memory=started.memory, peak_device_bytes=started.peak_bytes
            )
        return started

    def _judge(self, prepared: PreparedCase) -> Check | None:
        """Judge the calls so far. Outputs of other, trial fractions meet no oracle."""
        part, waiting, checks = prepared.part(self.asked), self.unjudged, []
        self.unjudged = []
        for fraction, evidence in waiting:
            check = evidence.fault
            if fraction == part.fraction:
                check = prepared.judge(part, evidence, self.say)
            if check and not check.passed:
                return check
            checks += [check] if check else []
        return worst_of(checks) if checks else None

    def _on_second_input(self, prepared: PreparedCase, so_far: Check) -> Check:
        """Check again on other values, which exposes an answer cached by shape or address."""
        if not so_far.passed:
            return so_far
        if self.started and not self.started.guarded:
            self._note(
                "its arrays had no guard bands, which need a library whose arrays have views"
            )
        second = prepared.second(self.asked)
        if isinstance(second, str):
            self._warn(f"it met no second input: {second}")
            return so_far
        is_here = isinstance(self.worker, InProcess)  # It only copies them, so it needs no file.
        inputs = second.problem.inputs if is_here else second.pickled_inputs
        evidence = self.worker.call(Runner.meet, inputs, second.folder)
        if evidence is None:
            self._warn("it met no second input: the first is too large to copy, or stays in a file")
            return so_far
        check = prepared.judge(second, evidence, self.say)
        assert check is not None
        if not check.passed:
            return replace(check, detail=f"on a second input, {check.detail}")
        self.row = replace(self.row, second_input=True)
        return so_far

    def _warn_of_launcher(self, started: Started) -> None:
        program = self.planned.program
        if isinstance(program, Peer):
            return
        warning = program.described_backend.launcher_warning(self.worker.opened().versions)
        if warning and program.sources.uses_launcher(started.unused_files):
            self._warn(warning)

    def _warn(self, warning: str) -> None:
        self.row = replace(self.row, warnings=(*self.row.warnings, warning))

    def _note(self, note: str) -> None:
        self.row = replace(self.row, notes=(*self.row.notes, note))

    def _too_old(self) -> str:
        gpu, backend = find_gpu(), find_backends().get(self.planned.backend)
        if gpu and backend and gpu.hardware.capability < backend.least_capability:
            return f"{backend.title} does not support cards before sm_{backend.least_capability}"
        return ""

    def _end(self, outcome: Any, reason: str, **fields: Any) -> Row:
        if outcome == "wrong" and self.row.forced_difference:  # It was written for float64.
            outcome, fields = "unavailable", {"device": None}
            reason = f"{NARROWED}, which misses the check: {reason}"
        reason = " ".join(without_folders(reason).split())
        # A compiler's message starts with where, and ends with why.
        if len(reason) > _REASON_LENGTH:
            reason = f"{reason[: _REASON_LENGTH // 2]} … {reason[-_REASON_LENGTH // 2 :]}"
        return replace(self.row, outcome=outcome, reason=reason, **fields)
