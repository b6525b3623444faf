"""Devices that work in host memory, where nothing is transferred."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..model.backend import Hardware, Mode, Probes, Transfers
from ..model.dtypes import as_array
from ..model.problem import Buffer
from ..record.schema import Memory
from ..system.threads import parallel_for


class InPlace:
    def host_array(self, buffer: Buffer) -> np.ndarray:
        return np.empty(buffer.shape, buffer.dtype)

    def allocate(self, buffer: Buffer) -> Any:
        return np.empty(buffer.shape, buffer.dtype)

    def upload(self, host: np.ndarray) -> Any:
        return host

    def download(self, array: Any, host: np.ndarray) -> np.ndarray:
        return as_array(array)

    def fill(self, array: Any, value: float) -> None:
        array[...] = value


@dataclass
class HostProbes:
    threads: int
    method: str = "numpy.copyto on all threads; BLAS's float32 matrix product"

    def copy(self, source: Any, target: Any) -> None:
        def share(_: int, start: int, stop: int) -> None:
            np.copyto(np.asarray(target)[start:stop], np.asarray(source)[start:stop])

        parallel_for(len(source), share, self.threads)

    def multiply_add(self, source: Any, target: Any) -> int:
        side = 2048 if self.threads < 8 else 4096  # Some tens of milliseconds.
        matrix, product = (np.asarray(a)[: side**2].reshape(side, side) for a in (source, target))
        np.matmul(matrix, matrix, out=product)
        return 2 * side**3


@dataclass
class HostDevice:
    mode: Mode
    hardware: Hardware
    versions: dict[str, str]
    path: Transfers

    @property
    def probes(self) -> Probes:
        return HostProbes(self.hardware.processors)

    def paths(self) -> tuple[Memory, ...]:
        return ()

    def transfers(self, memory: Memory) -> Transfers:
        return self.path

    def synchronise(self) -> None:
        """A call on the host returns when its work is done."""

    def release(self) -> None:
        """There is no pool."""
