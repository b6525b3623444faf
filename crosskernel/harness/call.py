"""One implementation on one problem. This is the timed region, and it is the same for all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..core.backend import Device
from ..core.job import Job, blocks
from ..core.mapped import place_of
from ..core.memory import free_host_bytes, require_host_memory
from ..core.problem import Buffer, Problem
from ..core.record import Memory


@dataclass(frozen=True)
class Program:
    """The functions of an implementation or a peer."""

    run: Callable[[Job[Any]], Mapping[str, Any] | None]
    scratch: Callable[[Job[Any]], Mapping[str, Buffer]] = lambda job: {}
    uses_tensor_cores: Callable[[Job[Any]], bool] = lambda job: False


def poison_for(dtype: str) -> float:
    """Taichi's `fill` takes no integer of more than 32 bits."""
    return np.nan if np.dtype(dtype).kind == "f" else min(int(np.iinfo(dtype).max), 2**31 - 1) // 3


class Call:
    streamed: tuple[str, ...] = ()  # Inputs and outputs that are never on the device whole.

    def __init__(
        self,
        device: Device,
        memory: Memory,
        problem: Problem[Any],
        program: Program,
        tuning: Mapping[str, int],
        **of_job: Any,
    ) -> None:
        """`of_job` are the Job's fields for chunks and ranks."""
        self.device, self.memory, self.problem, self.program = device, memory, problem, program
        self.on_gpu = device.mode == "gpu"
        self.path = device.transfers(memory)
        shapes = {name: array.shape for name, array in problem.inputs.items()}
        shapes |= {name: buffer.shape for name, buffer in problem.outputs.items()}
        self.job = Job(
            problem.params, shapes, tuning, device.hardware, self.path, problem.inputs, **of_job
        )
        self.buffers = {**problem.outputs, **program.scratch(self.job)}
        self.inputs = dict(problem.inputs)
        self.destinations: dict[str, np.ndarray] = {}
        self.arrays: dict[str, Any] = {}
        self.returned: Mapping[str, Any] = {}
        self.outputs: dict[str, np.ndarray] = {}
        # The last step of the download, for outputs that are only one rank's part.
        self.collect: Callable[[dict[str, np.ndarray]], dict[str, np.ndarray]] = lambda own: own

    @property
    def need_bytes(self) -> int:
        """On the device. A host holds the inputs already."""
        own = sum(buffer.nbytes for buffer in self.buffers.values())
        inputs = sum(a.nbytes for name, a in self.inputs.items() if name not in self.streamed)
        return own + inputs * self.on_gpu

    def set_up(self) -> None:
        """What a caller has before the call: inputs, and host memory for the outputs."""
        for name, buffer in self.problem.outputs.items():
            self.destinations[name] = self.path.host_array(buffer)
        for name, array in self.problem.inputs.items():
            if self.on_gpu and self.memory == "pinned":
                self.inputs[name] = self._pinned(array)
            elif place_of(array) and not self.streamed and array.nbytes < free_host_bytes() / 2:
                self.inputs[name] = array.copy()  # Out of its file, into ordinary memory.

    def _pinned(self, array: np.ndarray) -> np.ndarray:
        require_host_memory(array.nbytes, "pinning the input")
        # Asked for in wide elements, since a streamed array may have more than a Buffer allows.
        wide = self.path.host_array(Buffer((blocks(array.nbytes, 16),), "complex128"))
        pinned = wide.view(array.dtype)[: array.size].reshape(array.shape)
        pinned[...] = array
        return pinned

    def allocate(self) -> None:
        for name, buffer in self.buffers.items():
            if name not in self.arrays:
                self.arrays[name] = self.path.allocate(buffer)

    def upload(self) -> None:
        for name, host in self.inputs.items():
            if name not in self.streamed:
                self.arrays[name] = self.path.upload(host)
        self.job.arrays = SimpleNamespace(**self.arrays)

    def compute(self) -> None:
        self.returned = self.program.run(self.job) or {}

    def download(self) -> None:
        self.outputs = {
            name: np.asarray(value)
            for name, value in self.returned.items()
            if name not in self.destinations
        }
        for name, host in self.destinations.items():
            if name not in self.streamed:
                host = self.path.download(self.returned.get(name, self.arrays[name]), host)
            self.outputs[name] = host
        self.outputs = self.collect(self.outputs)

    def free(self) -> None:
        """A GPU's arrays go back to its pool. The host has no pool, so its arrays are kept."""
        self.job.arrays, self.returned = SimpleNamespace(), {}
        if self.on_gpu:
            self.arrays.clear()

    def whole(self, free: bool = True) -> None:
        """Host arrays in, host arrays out."""
        self.allocate()
        self.upload()
        self.compute()
        self.device.synchronise()  # Work on another stream counts too.
        self.download()
        if free:
            self.free()

    def poison(self) -> None:
        """Allocate, and spoil all that could still hold an earlier answer."""
        self.outputs = {}
        self.allocate()
        # Where kernels are only compiled, a step on the host must find usable values.
        harmless = self.device.mode == "compiler"
        for name, buffer in self.buffers.items():
            self.path.fill(self.arrays[name], 0 if harmless else poison_for(buffer.dtype))
        if self.on_gpu or self.streamed:
            for host in self.destinations.values():
                host.fill(poison_for(host.dtype.name))
        self.device.synchronise()
