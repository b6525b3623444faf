"""The values that cross between a run and its workers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...devices import peer_devices
from ...devices.gpu import NO_GPU
from ...model.backend import Adapter, Backend, Hardware, Mode
from ...model.backend_catalogue import find_backends
from ...model.implementation import Implementation, Peer
from ...model.problem import Problem, Rows
from ...model.workload import Combine, Shrink, Workload
from ...record.schema import PEER, Memory
from ..measuring.verification import Evidence
from .fitting import MemoryLimit

NARROWED = "this GPU has no float64, so float32 stands in for it"


@dataclass(frozen=True)
class Target:
    """A backend, or (as `peer` with its kind of arrays) the device that peers share."""

    backend: str
    arrays: str = ""
    compile_for: Hardware | None = None
    function: str = ""  # The name of a function of `bench`. The next two are its Implementation's.
    own_backend: Backend | None = field(default=None, compare=False)
    in_process: bool = False
    arch: str = ""  # One of its backend's `arches`, if that was chosen.

    @property
    def described_backend(self) -> Backend:
        return self.own_backend or find_backends()[self.backend]

    @property
    def cache_variables(self) -> tuple[str, ...]:
        if self.backend == PEER:
            return peer_devices.CACHE_VARIABLES.get(self.arrays, ())
        return self.described_backend.cache_variables


@dataclass(frozen=True)
class Opened:
    mode: Mode
    versions: dict[str, str]
    paths: tuple[Memory, ...]
    adapter: Adapter | None = None
    start_s: float = 0.0  # As in `Once`. Only a process that serves one call can tell.

    @property
    def why_untimed(self) -> str:
        """Of a device whose mode is neither "gpu" nor "cpu"."""
        return f"{self.adapter.name} is a software renderer" if self.adapter else NO_GPU


@dataclass(frozen=True)
class WorkerRequest:
    """One implementation or peer on one problem, with what a worker needs of their workload."""

    problem: Problem[Any] | Path  # Or a pickle of it, which several workers can read.
    program: Implementation | Peer
    folder: Path | None  # Errors name the last line that they passed in it.
    rows: Rows | None
    shrink: Shrink | None
    combine: Combine | None
    memory: Memory = "native"
    tuning: Mapping[str, int] = field(default_factory=dict)
    fraction: float = 1.0
    chunk_rows: int | None = None
    memory_limit: MemoryLimit = field(default_factory=MemoryLimit)
    outputs_folder: Path | None = None  # Receives each distinct set of outputs, to be judged.

    @classmethod
    def of(
        cls, workload: Workload, problem: Problem[Any] | Path, program: Implementation | Peer
    ) -> "WorkerRequest":
        return cls(
            problem, program, workload.folder, workload.rows, workload.shrink, workload.combine
        )

    def part_of(self, whole: Problem[Any]) -> Problem[Any]:
        return self.shrink(whole, self.fraction) if self.shrink and self.fraction < 1 else whole


@dataclass(frozen=True)
class Started:
    first_s: float
    cold: bool  # The compiler's cache did not hold all that the call needed.
    evidence: Evidence
    tuning: dict[str, int]
    tensor_cores: bool
    peak_bytes: int
    versions: dict[str, str]  # Of a peer's libraries.
    memory: Memory | None  # Streaming may need another path than was asked for; None if resident.
    guarded: bool
    shares: int  # The most threads that one `parallel_for` used, or 0.
    unused_files: tuple[str, ...]
    interpreted: bool = False  # A kernel ran in an interpreter, so its time means nothing.
    narrowed: bool = False  # It asks for float64, and got float32.
    first_compute_s: float | None = None  # Without transfers, if the call notes that itself.
