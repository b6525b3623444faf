"""What a worker does: it holds one device, and runs one task at a time on it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ..backends import find_backends, libraries
from ..backends.gpu import NO_GPU
from ..backends.remedies import install, need
from ..core.backend import Device, Hardware, Mode
from ..core.errors import Unavailable
from ..core.implementation import Implementation
from ..core.modules import defined_in, import_file
from ..core.problem import Arrays, Buffer, Problem
from ..core.record import PEER, Ceilings, Memory, Policy
from ..core.threads import take_most_shares
from ..core.workload import Workload, load_workload
from . import pickles, telemetry
from .call import Program
from .ceilings import measure_ceilings
from .fitting import Fitting, Room
from .guards import can_guard
from .passes import Measured, Passes
from .profiling import trace
from .sampling import clock
from .verification import Evidence, Verifier


@dataclass(frozen=True)
class Target:
    """A backend, or (as `peer` with its kind of arrays) the device that peers share."""

    backend: str
    arrays: str = ""
    compile_for: Hardware | None = None

    @property
    def cache_variables(self) -> tuple[str, ...]:
        if self.backend == PEER:
            return libraries.CACHE_VARIABLES if self.arrays == "torch" else ()
        return find_backends()[self.backend].cache_variables


@dataclass(frozen=True)
class Opened:
    mode: Mode
    versions: dict[str, str]
    paths: tuple[Memory, ...]


@dataclass(frozen=True)
class Task:
    folder: Path
    problem: Problem[Any] | Path  # Or a pickle of it, which several workers can read.
    program: Implementation | str  # Or a peer's name.
    memory: Memory = "native"
    tuning: Mapping[str, int] = field(default_factory=dict)
    fraction: float = 1.0
    chunk_rows: int | None = None
    room: Room = field(default_factory=Room)
    outputs_folder: Path | None = None  # Receives each distinct set of outputs, to be judged.


@dataclass(frozen=True)
class Started:
    first_s: float
    cold: bool  # The compiler's cache did not hold all that the call needed.
    evidence: Evidence
    tuning: dict[str, int]
    tensor_cores: bool
    peak_bytes: int
    versions: dict[str, str]  # Of a peer's libraries.
    memory: Memory  # Streaming may need another path than was asked for.
    guarded: bool
    shares: int  # The most threads that one `parallel_for` used, or 0.
    unused_files: tuple[str, ...]


class Runner:
    def __init__(self, target: Target, threads: int) -> None:
        self.target, self.threads = target, threads
        self.folder: Path | None = None  # Of the workload in hand.
        self.seen: set[object] = set()
        self.loaded: dict[Path, Problem[Any]] = {}
        # NumPy rows bring their own threads, and BLAS's would fight them.
        self.library_threads: Any = threads if target.backend == PEER else {"blas": 1}

    def open(self, profiled: bool = False) -> Opened:
        self.device = self._open_device()
        # The profiler takes seconds to start, and slows later launches a little. Started here, it
        # does so in all workers at once, and for all rows alike.
        if profiled and self.device.mode == "gpu":
            trace(self.device.synchronise)
        if profiled and self.target.backend != PEER and self.device.mode in ("gpu", "cpu"):
            self._start_compiler()
        return Opened(self.device.mode, self.device.versions, self.device.paths())

    def preload(self, modules: tuple[str, ...]) -> None:
        for module in modules:
            with suppress(Exception):  # The row that needs it says what is wrong.
                import_module(module)

    def ceilings(self) -> Ceilings:
        with threadpool_limits(self.threads):
            return measure_ceilings(self.device)

    def start(self, task: Task) -> Started:
        self.prepare(task)
        return self.first_call(task)

    def prepare(self, task: Task, **of_job: Any) -> None:
        self.finish()
        workload, self.folder = load_workload(task.folder), task.folder
        whole = self.whole_problem(task)
        problem = workload.module.shrink(whole, task.fraction) if task.fraction < 1 else whole
        program, self.audit, self.versions = self._program(workload, task.program)
        tunable = {} if isinstance(task.program, str) else task.program.tunable
        tuning = {key: task.tuning.get(key, values[0]) for key, values in tunable.items()}
        of_job["chunk_rows"] = task.chunk_rows
        fitting = Fitting(
            self.device, task.memory, program, tuning, self.threads, task.room, of_job
        )
        self.free_bytes, self.room = fitting.free_bytes(), task.room
        rows, layout = workload.rows, None
        if isinstance(task.program, str):
            fitting.require_within_limit(whole)
        elif rows:
            layout = fitting.layout(whole, rows)
        if rows and layout:
            self.call = fitting.streamed(problem, rows, layout)
        else:
            self.call = fitting.resident(problem)

    def first_call(self, task: Task) -> Started:
        """From poisoned outputs, between guard bands."""
        call, free_bytes = self.call, self.free_bytes
        call.set_up()
        # What a peer with a stand-in returns is not enough for the check.
        self.verifier = Verifier(call, None if self.audit else task.outputs_folder)
        source = task.program if isinstance(task.program, str) else task.program.path
        cached = self._cached_files() if (task.folder, source) in self.seen else None
        self.seen.add((task.folder, source))
        with self._guarded() as guarded:
            first_s, shares = self._call(free=False)
            evidence = self.evidence()
            # Pools keep what they took, so what is missing now is the most that was held.
            left_bytes = telemetry.free_bytes() if call.on_gpu else None
            held_bytes = (free_bytes or 0) - (left_bytes or free_bytes or 0)
            held_bytes -= sum(banded.extra_bytes for banded in call.bands().values())
        return Started(
            first_s=first_s,
            cold=cached != self._cached_files(),
            evidence=evidence,
            tuning=dict(call.job.tuning),
            tensor_cores=call.program.uses_tensor_cores(call.job),
            peak_bytes=max(call.need_bytes, held_bytes),
            versions=self.versions,
            memory=call.memory,
            guarded=guarded,
            shares=shares,
            unused_files=tuple(call.program.unused_files(call.job)),
        )

    def again(self, other_poison: bool = False) -> float:
        """The seconds that one more call takes."""
        return self._call(other_poison=other_poison)[0]

    def measure(self, policy: Policy, brief: bool = False, judging_s: float = 0.0) -> Measured:
        with threadpool_limits(self.library_threads):
            return Passes(self.verifier, policy, self.room.limit_bytes, judging_s).measure(brief)

    def run_audit(self, outputs_folder: Path | None = None) -> None:
        """Replace a peer's outputs with those of its stand-in, if it has one."""
        if self.audit:
            self.call.program, self.verifier.folder = self.audit, outputs_folder
            self.again()

    def meet(self, inputs: Arrays | Path, outputs_folder: Path | None) -> Evidence | None:
        """Run on a second input, or a pickle of one. None if the first cannot be overwritten."""
        if not self.can_overwrite_inputs():
            return None
        self.call.overwrite_inputs(pickles.load(inputs) if isinstance(inputs, Path) else inputs)
        self.verifier.note_inputs()
        self.verifier.folder = outputs_folder
        if self.call.on_gpu:
            self._call()  # Without bands, so that the pool gives it the timed rounds' addresses.
        with self._guarded():
            self._call(free=False)
            return self.evidence()

    def can_overwrite_inputs(self) -> bool:
        return self.call.owns_inputs

    def evidence(self) -> Evidence:
        if not self.verifier.check_inputs():
            self.loaded.clear()
        return self.verifier.take()

    def outputs(self) -> dict[str, np.ndarray]:
        return self.call.outputs

    def _call(self, free: bool = True, other_poison: bool = False) -> tuple[float, int]:
        """Its seconds, and the most threads of one `parallel_for`."""
        self.call.poison(other_poison)
        with threadpool_limits(self.library_threads):
            take_most_shares()
            seconds = clock(lambda: self.call.whole(free))
            self.verifier.glimpse()
            shares = take_most_shares()
        self.verifier.after_call()
        return seconds, shares

    @contextmanager
    def _guarded(self) -> Iterator[bool]:
        """Says whether the calls inside have guard bands. They leave their arrays to be freed."""
        call, memory = self.call, self.call.memory
        if call.on_gpu and not can_guard(call.path) and "staged" in self.device.paths():
            call.use_path("staged")
        call.guarding = can_guard(call.path)
        yield call.guarding
        call.free()
        if call.on_gpu:
            call.guarding = False
            call.use_path(memory)

    def finish(self) -> None:
        vars(self).pop("call", None)
        vars(self).pop("verifier", None)
        self.device.release()

    def _start_compiler(self) -> None:
        """Otherwise its own start would count as compiling whichever row came first."""
        if first_kernel := find_backends()[self.target.backend].first_kernel:
            path = self.device.transfers("native")
            with suppress(Exception):  # On a card that it cannot use, each row says why.
                first_kernel(path.allocate(Buffer((32,))), path.allocate(Buffer((32,))))
                self.device.synchronise()

    def _open_device(self) -> Device:
        if self.target.backend == PEER:
            return libraries.open_for_peers(self.target.arrays, self.threads)
        backend = find_backends()[self.target.backend]
        if self.target.compile_for is None:
            return backend.open(self.threads)
        if backend.open_compiler is None:
            raise Unavailable(f"{backend.title} cannot compile for a GPU that is absent")
        return backend.open_compiler(self.target.compile_for)

    def whole_problem(self, task: Task) -> Problem[Any]:
        problem = task.problem
        if isinstance(problem, Path):
            if problem not in self.loaded:
                self.loaded.clear()
                self.loaded[problem] = pickles.load(problem)
            problem = self.loaded[problem]
        return problem

    def _program(
        self, workload: Workload, program: Implementation | str
    ) -> tuple[Program, Program | None, dict[str, str]]:
        on_cpu = self.device.mode == "cpu"
        if isinstance(program, str):
            (peer,) = (peer for peer in workload.peers() if peer.name == program)
            if peer.gpu_only and on_cpu:
                raise Unavailable(f"it needs a GPU, and {NO_GPU}")
            modules = [need(module, install("peers")) for module in peer.requires]
            versions = {
                m.__name__: str(m.__version__) for m in modules if hasattr(m, "__version__")
            }
            timed = Program(peer.run, uses_tensor_cores=lambda job: peer.tensor_cores)
            return timed, Program(peer.audit) if peer.audit else None, versions
        if program.gpu_only and on_cpu:
            raise Unavailable(f"this variant needs a GPU, and {NO_GPU}")
        module = import_file(program.path, program.home)
        defined_in(module, "run", f"{program.key}.py")
        names = ("run", "scratch", "uses_tensor_cores", "unused_files")
        return Program(**{n: getattr(module, n) for n in names if hasattr(module, n)}), None, {}

    def _cached_files(self) -> int:
        folders = filter(None, map(os.environ.get, self.target.cache_variables))
        return sum(len(files) for folder in folders for _, _, files in os.walk(folder))
