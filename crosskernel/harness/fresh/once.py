"""What running a row once costs: a new process, with empty compiler caches, makes one call.

A shared worker cannot say. Earlier rows have imported its libraries and compiled some of its
kernels, and its first call has guard bands.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from statistics import fmean

from msgspec.structs import replace

from ...devices import telemetry
from ...model.implementation import Peer
from ...record.anonymity import without_folders
from ...record.schema import Once, Row
from ...system.errors import InputError, Unavailable
from ...system.memory import free_host_bytes
from ...system.threads import usable_cores
from ..measuring.verification import Evidence
from ..planning.prepared_case import PreparedCase
from ..workers import pickles
from ..workers.compiling import has_room
from ..workers.messages import Target, WorkerRequest
from ..workers.worker import Failure, Worker
from . import entry, one_call

LONG_COMPILE_S = 8.0  # A row that compiled for longer is left out, unless all rows are asked for.
_PROCESS_BYTES = 2 << 30  # Allowed for a process's libraries, on the host and on the GPU.
_QUICK_S = 0.1  # Calls this quick seldom meet on the GPU, and then lose little.


class _NewProcess(Worker):
    def __init__(
        self, target: Target, threads: int, timeout_s: float, libraries: Sequence[str]
    ) -> None:
        self.script = f"import {entry.__name__} as e; e.main(*{tuple(libraries)!r})"
        super().__init__(target, threads, timeout_s, cold_caches=True)

    def _ask_to_open(self) -> None:
        self._send(one_call.open_device, ())


@dataclass(eq=False)
class Trial:
    """One row in a process of its own. Each step begins, and returns what waits for its end."""

    row: Row
    target: Target
    request: WorkerRequest
    start_s: float = 0.0
    first_call_s: float = 0.0
    evidence: Evidence = field(default_factory=Evidence)
    failure: str = ""

    @property
    def libraries(self) -> tuple[str, ...]:
        return self.request.program.requires if isinstance(self.request.program, Peer) else ()

    @property
    def is_quick_on_gpu(self) -> bool:
        total = self.row.total_native or self.row.total
        return self.row.device == "gpu" and total is not None and total.median_s < _QUICK_S

    def start(self, prepared: PreparedCase, closing: ExitStack) -> Callable[[], None]:
        # A GPU's threads only stage copies. Each has pinned buffers, which take time to make.
        unused = self.row.device == "gpu" and self.request.memory == "native"
        threads = 1 if unused else prepared.options.threads
        self.process = _NewProcess(self.target, threads, prepared.options.timeout_s, self.libraries)
        closing.callback(self.process.close)

        def wait() -> None:
            with self._noting_failure():
                opened = self.process.opened()
                if opened.mode != self.row.device:
                    raise Unavailable(f"it did not get the {str(self.row.device).upper()}")
                self.start_s = opened.start_s

        return wait

    def call(self) -> Callable[[], None]:
        if self.failure:
            return lambda: None
        program = self.request.program
        imports = "" if isinstance(program, Peer) else program.sources.library_imports()
        reply = self.process.ask(one_call.call_once, imports, pickles.dumps(self.request))

        def wait() -> None:
            with self._noting_failure():
                self.first_call_s, self.evidence = reply()
            self.process.kill()  # Its idle threads may spin.

        return wait

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except (Failure, InputError, Unavailable) as error:
            self.failure = without_folders(str(error).partition("\n")[0])[:200]


def can_run_once(row: Row) -> bool:
    return row.outcome == "ok" and not (row.extrapolated or row.streaming or row.distribution)


def run_once(trials: Sequence[Trial], prepared: PreparedCase) -> list[Row]:
    """The trials' rows, each with its cost or a warning that says why it has none."""
    cores = usable_cores()
    lanes = max(1, cores // 2)  # Two "cores" may be the threads of one.
    spare = has_room(prepared.problem, cores, telemetry.free_bytes())
    for batch in _batches(trials, prepared):
        with ExitStack() as closing:
            # Start-up is CPU time, so processes may start together. No call begins until all have.
            _overlap((trial.start(prepared, closing) for trial in batch), lanes)
            together = [trial for trial in batch if spare and trial.is_quick_on_gpu]
            _overlap((trial.call() for trial in together), lanes)
            _overlap((trial.call() for trial in batch if trial not in together), 1)
    return [_with_cost(trial, trials, prepared) for trial in trials]


def _batches(trials: Sequence[Trial], prepared: PreparedCase) -> list[Sequence[Trial]]:
    """As many processes at a time as there is memory for."""
    arrays_bytes = prepared.problem.upload_bytes + prepared.problem.download_bytes
    most = free_host_bytes() // (_PROCESS_BYTES + 4 * arrays_bytes)
    if peak_bytes := max(trial.row.peak_device_bytes or 0 for trial in trials):
        most = min(most, (telemetry.free_bytes() or 0) // (_PROCESS_BYTES + peak_bytes))
    most = max(1, most)
    return [trials[first : first + most] for first in range(0, len(trials), most)]


def _overlap(steps: Iterable[Callable[[], None]], most: int) -> None:
    """Taking a step from `steps` begins it. At most that many are under way at a time."""
    waits: deque[Callable[[], None]] = deque()
    for wait in steps:
        waits.append(wait)
        if len(waits) == most:
            waits.popleft()()
    for wait in waits:
        wait()


def _with_cost(trial: Trial, trials: Sequence[Trial], prepared: PreparedCase) -> Row:
    row, failure = trial.row, trial.failure
    if row.check and row.check.passed:  # An inexact peer is timed all the same.
        check = prepared.judge(prepared.part(1.0), trial.evidence, lambda text: None)
        failure = f"it was wrong: {check.detail}" if check and not check.passed else failure
    if failure:
        warning = f"it could not be run once in a new process: {failure}"
        return replace(row, warnings=(*row.warnings, warning))
    # Rows that start alike share one figure, so that noise does not set them apart.
    alike = (t for t in trials if (t.target, t.libraries) == (trial.target, trial.libraries))
    once = Once(
        start_s=fmean(other.start_s for other in alike if not other.failure),
        load_s=prepared.load_s or 0.0,
        first_call_s=trial.first_call_s,
        compile_cache="cold" if trial.target.cache_variables else None,
    )
    return replace(row, once=once)
