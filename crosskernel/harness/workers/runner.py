"""What a worker does: it holds one device, and serves one request at a time on it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ...devices import peer_devices, telemetry
from ...devices.gpu import NO_GPU, find_gpu
from ...devices.remedies import install, need
from ...model.backend import Device, Hardware
from ...model.backend_catalogue import find_backends
from ...model.dtypes import name_of
from ...model.implementation import Implementation, Peer, Program
from ...model.problem import Arrays, Buffer, Problem
from ...record.schema import NEEDS_GPU, PEER, Ceilings, Policy
from ...system.errors import Unavailable
from ...system.threads import take_most_shares
from ..measuring.ceilings import measure_arithmetic, measure_ceilings
from ..measuring.guards import can_guard
from ..measuring.measure import Measured, Measurer
from ..measuring.profiling import trace
from ..measuring.sampling import clock
from ..measuring.verification import Evidence, Verifier
from . import pickles
from .fitting import Fitting
from .messages import Opened, Started, Target, WorkerRequest


class Runner:
    def __init__(self, target: Target, threads: int) -> None:
        self.target, self.threads = target, threads
        self.folder: Path | None = None  # Of the workload in hand.
        self.seen: set[object] = set()
        self.loaded: dict[Path, Problem[Any]] = {}
        # NumPy rows bring their own threads, and BLAS's would fight them.
        is_library = target.backend == PEER or target.function
        self.library_threads: Any = threads if is_library else {"blas": 1}

    def open(self, profiled: bool = False) -> Opened:
        self.device = self.open_device()
        # The profiler takes seconds to start, and slows later launches a little. Started here, it
        # does so in all workers at once, and for all rows alike.
        adapter = self.device.hardware.adapter
        if profiled and self.device.mode == "gpu" and not adapter:
            trace(self.device.synchronise)
        if profiled and self.target.backend != PEER and self.device.mode in ("gpu", "cpu"):
            self._start_compiler()
        return Opened(self.device.mode, self.device.versions, self.device.paths(), adapter)

    def launch_first_kernel(self) -> None:
        if first_kernel := self.target.described_backend.first_kernel:
            path = self.device.transfers("native")
            first_kernel(path.allocate(Buffer((32,))), path.allocate(Buffer((32,))))
            self.device.synchronise()

    def preload(self, modules: tuple[str, ...]) -> None:
        for module in modules:
            with suppress(Exception):  # The row that needs it says what is wrong.
                import_module(module)

    def ceilings(self) -> Ceilings:
        with threadpool_limits(self.threads):
            return measure_ceilings(self.device)

    def probes_method(self) -> str:
        return self.device.probes.method

    def arithmetic_ceiling(self, dtype: str, tensor_cores: bool) -> float:
        with threadpool_limits(self.threads):
            return measure_arithmetic(self.device, dtype, tensor_cores)

    def start(self, request: WorkerRequest) -> Started:
        self.prepare(request)
        return self.first_call(request)

    def prepare(self, request: WorkerRequest, **of_job: Any) -> None:
        self.finish()
        self.folder, whole = request.folder, self.whole_problem(request)
        problem = request.part_of(whole)
        if isinstance(request.program, Implementation):
            _require_types(request.program, problem, self.device.hardware)
        program, self.audit, self.versions = self._program(request.program)
        tunable = {} if isinstance(request.program, Peer) else request.program.tunable
        tuning = {key: request.tuning.get(key, values[0]) for key, values in tunable.items()}
        of_job["chunk_rows"] = request.chunk_rows
        fitting = Fitting(
            self.device, request.memory, program, tuning, self.threads, request.memory_limit, of_job
        )
        self.free_bytes, self.memory_limit = fitting.free_bytes(), request.memory_limit
        rows, layout = request.rows, None
        if isinstance(request.program, Peer):
            fitting.require_within_limit(whole)
        elif rows:
            layout = fitting.layout(whole, rows)
        if rows and layout:
            self.call = fitting.streamed(problem, rows, layout)
        else:
            self.call = fitting.resident(problem)

    def first_call(self, request: WorkerRequest) -> Started:
        """Make the first call, with poisoned outputs and guard bands around the arrays."""
        call, free_bytes = self.call, self.free_bytes
        call.set_up()
        # What a peer with a stand-in returns is not enough for the check.
        self.verifier = Verifier(call, None if self.audit else request.outputs_folder)
        source = request.folder, request.program.name
        cached = self._cached_files() if source in self.seen else None
        self.seen.add(source)
        with self._guarded() as guarded:
            first_s, shares = self._call(free=False)
            evidence = self.evidence()
            # Pools keep what they took, so what is missing now is the most that was held.
            on_cuda = call.on_gpu and not self.device.hardware.adapter
            left_bytes = telemetry.free_bytes() if on_cuda else None
            held_bytes = (free_bytes or 0) - (left_bytes or free_bytes or 0)
            held_bytes -= sum(banded.extra_bytes for banded in call.bands().values())
        return Started(
            first_s=first_s,
            cold=cached != self._cached_files(),
            evidence=evidence,
            tuning=dict(call.job.tuning),
            tensor_cores=call.program.uses_tensor_cores(call.job) and self._has_tensor_cores(),
            peak_bytes=max(call.need_bytes, held_bytes),
            versions=self.versions,
            memory=None if call.resident else call.memory,
            guarded=guarded,
            shares=shares,
            unused_files=tuple(call.program.unused_files(call.job)),
            interpreted=call.interpreted,
            narrowed=self._is_narrowed(request.program),
            first_compute_s=call.first_compute_s,
        )

    def again(self, other_poison: bool = False) -> float:
        """The seconds that one more call takes."""
        return self._call(other_poison=other_poison)[0]

    def measure(self, policy: Policy, brief: bool = False, judging_s: float = 0.0) -> Measured:
        is_peer, limit_bytes = self.target.backend == PEER, self.memory_limit.limit_bytes
        local_bytes = None if is_peer else self.target.described_backend.local_bytes
        measurer = Measurer(self.verifier, policy, limit_bytes, judging_s, local_bytes)
        with threadpool_limits(self.library_threads):
            return measurer.measure(brief)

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
        """Make one call. Returns its seconds, and the most threads that a `parallel_for` used."""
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
        """Put guard bands on the calls inside, and yield whether that was possible.

        Those calls must leave their arrays allocated.
        """
        call, memory = self.call, self.call.memory
        if call.on_gpu and not can_guard(call.path) and "staged" in self.device.paths():
            call.use_path("staged")
        call.guarding = can_guard(call.path)
        call.checking = True
        yield call.guarding
        call.checking = False
        call.free()
        if call.on_gpu:
            call.guarding = False
            call.use_path(memory)

    def synchronise(self) -> None:
        """Raises if a fault has spoilt the device's context."""
        self.device.synchronise()

    def finish(self) -> None:
        vars(self).pop("call", None)
        vars(self).pop("verifier", None)
        self.device.release()

    def _start_compiler(self) -> None:
        """Run a trivial kernel, so that no row's compile time includes the compiler's start."""
        with suppress(Exception):  # On a card that it cannot use, each row says why.
            self.launch_first_kernel()

    def _is_narrowed(self, program: Implementation | Peer) -> bool:
        if self.device.hardware.float64 or isinstance(program, Peer):
            return False
        in_arrays = any(buffer.dtype == "float64" for buffer in self.call.buffers.values())
        texts = program.sources.texts().values()
        return in_arrays or any(re.search(r"\b(f64|ti\.float64)\b", text) for text in texts)

    def _has_tensor_cores(self) -> bool:
        """Whether the card has them for this call's types, and the backend can reach them."""
        least = 80 if "bfloat16" in self.call.job.dtypes.values() else 70
        if self.target.backend != PEER:
            least = max(least, self.target.described_backend.tensor_capability)
        return not 0 < self.device.hardware.capability < least

    def open_device(self) -> Device:
        if self.target.backend == PEER:
            return peer_devices.open_for_peers(self.target.arrays, self.threads)
        backend = self.target.described_backend
        if self.target.compile_for is None:
            return backend.arches.get(self.target.arch, backend.open)(self.threads)
        if backend.open_compiler is None:
            raise Unavailable(f"{backend.title} cannot compile for a GPU that is absent")
        return backend.open_compiler(self.target.compile_for)

    def whole_problem(self, request: WorkerRequest) -> Problem[Any]:
        problem = request.problem
        if isinstance(problem, Path):
            if problem not in self.loaded:
                self.loaded.clear()
                self.loaded[problem] = pickles.load(problem)
            problem = self.loaded[problem]
        return problem

    def _program(
        self, program: Implementation | Peer
    ) -> tuple[Program, Program | None, dict[str, str]]:
        on_cpu = self.device.mode == "cpu"
        if isinstance(program, Peer):
            if program.gpu_only and on_cpu:
                raise Unavailable(f"{NEEDS_GPU}, and {NO_GPU}")
            modules = [need(module, install("peers")) for module in program.requires]
            versions = {
                m.__name__: str(m.__version__) for m in modules if hasattr(m, "__version__")
            }
            uses = program.tensor_cores
            timed = Program(
                program.run, uses_tensor_cores=uses if callable(uses) else lambda job: uses
            )
            return timed, Program(program.audit) if program.audit else None, versions
        if program.gpu_only and (adapter := self.device.hardware.adapter):
            raise Unavailable(f"this variant needs CUDA, not {adapter.api}")
        if program.gpu_only and on_cpu:
            why = "the CPU was chosen" if self.target.arch and find_gpu() else NO_GPU
            raise Unavailable(f"{NEEDS_GPU}, and {why}")
        loaded = program.load()
        if self.device.hardware.adapter and loaded.load_portable:
            loaded = loaded.load_portable()
        return loaded, None, {}

    def _cached_files(self) -> int:
        folders = filter(None, map(os.environ.get, self.target.cache_variables))
        return sum(len(files) for folder in folders for _, _, files in os.walk(folder))


def _require_types(
    implementation: Implementation, problem: Problem[Any], hardware: Hardware
) -> None:
    arrays: list[Any] = [*problem.inputs.values(), *problem.outputs.values()]
    backend = implementation.own_backend or find_backends().get(implementation.backend)
    for dtype in (name_of(array.dtype) for array in arrays):
        if backend and dtype in backend.missing_dtypes:
            raise Unavailable(f"{backend.title} has no {dtype}")
    wide = "float64" in (problem.dtype, *(array.dtype.name for array in problem.inputs.values()))
    if wide and hardware.adapter and not hardware.float64:
        raise Unavailable(f"the input is float64, which the {hardware.adapter.name} lacks")
    if implementation.dtypes and problem.dtype not in implementation.dtypes:
        raise Unavailable(f"it takes {', '.join(implementation.dtypes)}, and not {problem.dtype}")
