"""Implementations and peers: values that describe code without importing its backend."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ..record.schema import Level
from .backend import Backend
from .backend_catalogue import find_backends
from .job import Job
from .problem import Buffer
from .sources import Sources


@dataclass(frozen=True)
class Program:
    """The functions of an implementation or a peer, as `job.py` sets them out."""

    run: Callable[[Job[Any]], Mapping[str, Any] | None]
    scratch: Callable[[Job[Any]], Mapping[str, Buffer]] = lambda job: {}
    uses_tensor_cores: Callable[[Job[Any]], bool] = lambda job: False
    unused_files: Callable[[Job[Any]], Collection[str]] = lambda job: ()
    # Makes the timed call, for a function that allocates its own outputs and so takes no Job.
    make_call: Callable[..., Any] | None = None
    load_portable: Callable[[], "Program"] | None = None  # What replaces it on Metal and Vulkan.


@dataclass(frozen=True, kw_only=True)
class Implementation:
    backend: str
    variant: str
    key: str  # Names it in a record: "kmeans/cuda_tuned".
    about: str = field(compare=False)
    load: Callable[[], Program] = field(compare=False)  # Called in a worker.
    sources: Sources = field(compare=False, repr=False)
    tunable: Mapping[str, tuple[int, ...]] = field(default_factory=dict, compare=False)
    dtypes: tuple[str, ...] = ()  # Those that it takes. Empty means all of its workload's.
    gpu_only: bool = False
    other_algorithm: str = ""
    forced_difference: str = ""
    # A function of `bench` brings a backend that is in no catalogue, and has a worker to itself.
    own_backend: Backend | None = field(default=None, compare=False, repr=False)
    in_process: bool = False  # It cannot be sent to another process.
    is_baseline: bool = False  # It defines the right answer, so it is timed even if it is inexact.

    @property
    def described_backend(self) -> Backend:
        return self.own_backend or find_backends()[self.backend]

    @property
    def name(self) -> str:
        return f"{self.backend}_{self.variant}"

    @property
    def level(self) -> Level:
        if self.variant == "simple":
            return "simple"
        return "tuned" if self.variant == "tuned" else "rung"


@dataclass(frozen=True)
class Peer:
    """A library call that a user could make instead. `peers.py` lists them in `PEERS`.

    `run` is as an implementation's, and imports its library itself.
    """

    name: str
    arrays: Literal["numpy", "torch", "cupy"]  # torch's are on the GPU if there is one.
    run: Callable[[Job[Any]], Mapping[str, Any] | None]
    requires: tuple[str, ...] = ()  # Modules.
    gpu_only: bool = False
    # An untimed stand-in for `run`, where the check needs more than the library's call returns.
    audit: Callable[[Job[Any]], Mapping[str, Any] | None] | None = None
    tensor_cores: bool | Callable[[Job[Any]], bool] = False  # A function, if the problem decides.
    other_algorithm: str = ""  # What it does in place of the workload's algorithm.
    serial: bool = False  # It uses one thread, however many are allowed.
    note: str = ""
