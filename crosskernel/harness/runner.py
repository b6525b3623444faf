"""What a worker does: it holds one device, and runs one task at a time on it."""

import os
from collections.abc import Mapping
from contextlib import suppress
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
from ..core.problem import Buffer, Problem
from ..core.record import PEER, Ceilings, Memory, Policy
from ..core.workload import Workload, load_workload
from . import pickles, telemetry
from .call import Program
from .ceilings import measure_ceilings
from .fingerprint import Fingerprint, fingerprint
from .fitting import Fitting, Room
from .passes import Measured, Passes
from .profiling import trace
from .sampling import clock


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


@dataclass(frozen=True)
class Started:
    first_s: float
    cold: bool  # The compiler's cache did not hold all that the call needed.
    changed_inputs: tuple[str, ...]
    tuning: dict[str, int]
    tensor_cores: bool
    peak_bytes: int
    versions: dict[str, str]  # Of a peer's libraries.
    memory: Memory  # Streaming may need another path than was asked for.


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
        """From poisoned outputs, and seeing that it leaves its inputs alone."""
        call, free_bytes = self.call, self.free_bytes
        call.set_up()
        self.pristine = {name: fingerprint({name: a}) for name, a in call.inputs.items()}
        source = task.program if isinstance(task.program, str) else task.program.path
        cached = self._cached_files() if (task.folder, source) in self.seen else None
        self.seen.add((task.folder, source))
        call.poison()
        with threadpool_limits(self.library_threads):
            first_s = clock(lambda: call.whole(free=False))
        changed = self.changed_inputs(on_device=call.on_gpu)
        # Pools keep what they took, so what is missing now is the most that was held.
        left_bytes = telemetry.free_bytes() if call.on_gpu else None
        peak_bytes = max(call.need_bytes, (free_bytes or 0) - (left_bytes or free_bytes or 0))
        call.free()
        cold, tensor_cores = (
            cached != self._cached_files(),
            call.program.uses_tensor_cores(call.job),
        )
        tuning = dict(call.job.tuning)
        return Started(
            first_s, cold, changed, tuning, tensor_cores, peak_bytes, self.versions, call.memory
        )

    def again(self) -> float:
        """The seconds that one more call takes."""
        self.call.poison()
        with threadpool_limits(self.library_threads):
            return clock(self.call.whole)

    def measure(self, policy: Policy, brief: bool = False) -> Measured:
        with threadpool_limits(self.library_threads):
            return Passes(self.call, policy, self.room.limit_bytes).measure(brief)

    def run_audit(self) -> None:
        """Replace a peer's outputs with those of its stand-in, if it has one."""
        if self.audit:
            self.call.program = self.audit
            self.again()

    def fingerprint(self) -> Fingerprint:
        return fingerprint(self.call.outputs)

    def outputs(self) -> dict[str, np.ndarray]:
        return self.call.outputs

    def changed_inputs(self, on_device: bool = False) -> tuple[str, ...]:
        call, changed = self.call, []
        for name, host in call.inputs.items():
            copies = [host]
            if on_device and name not in call.streamed:
                back = call.path.host_array(Buffer.like(host))
                copies.append(call.path.download(call.arrays[name], back))
            if any(fingerprint({name: copy}) != self.pristine[name] for copy in copies):
                changed.append(name)
                self.loaded.clear()
        return tuple(changed)

    def finish(self) -> None:
        vars(self).pop("call", None)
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
        names = ("run", "scratch", "uses_tensor_cores")
        return Program(**{n: getattr(module, n) for n in names if hasattr(module, n)}), None, {}

    def _cached_files(self) -> int:
        folders = filter(None, map(os.environ.get, self.target.cache_variables))
        return sum(len(files) for folder in folders for _, _, files in os.walk(folder))
