"""The copies of a streamed call: into existing arrays, on other threads, while kernels run."""

from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..model.backend import Device
from ..model.dtypes import as_array
from ..record.schema import Memory
from . import driver
from .staging import Stager


class Lane(Protocol):
    """The copies that one thread makes. Each has ended when its call returns."""

    def send(self, host: np.ndarray, array: Any) -> None: ...

    def receive(self, array: Any, host: np.ndarray) -> None: ...

    def wait_for_kernels(self) -> None:
        """Wait for kernels but not for copies, without blocking the thread that copies."""


class Lanes(NamedTuple):
    """Two copying threads, so that slow, small copies do not hold up the large, staged ones."""

    main: Lane
    side: Lane  # For arrays whose chunks are too small to be staged.


class HostLane:
    """Copies within host memory. From a memory-mapped file, this is what reads the disk."""

    def send(self, host: np.ndarray, array: Any) -> None:
        np.copyto(as_array(array), host)

    def receive(self, array: Any, host: np.ndarray) -> None:
        np.copyto(host, as_array(array))

    def wait_for_kernels(self) -> None:
        """Nothing to wait for: a kernel on the host has ended when its call returns."""


class BusLane:
    """Copies to and from a GPU, through the CUDA driver.

    It serves any backend whose arrays give their address, and that launches on the default stream.
    """

    def __init__(self, threads: int, pinned: bool) -> None:
        self.context, self.pinned = driver.current_context(), pinned
        self.copies, self.kernels = driver.Stream(overlapping=True), driver.Stream()
        self.stager = Stager(threads, self.copies)

    def send(self, host: np.ndarray, array: Any) -> None:
        driver.enter_context(self.context)
        if self._stages(host):
            self.stager.upload(host, _address(array))
        else:
            self.copies.send(_address(array), host, blocking=not self.pinned)
        self.copies.wait()

    def receive(self, array: Any, host: np.ndarray) -> None:
        driver.enter_context(self.context)
        if self._stages(host):
            self.stager.download(_address(array), host)
        else:
            self.copies.receive(_address(array), host, blocking=not self.pinned)
        self.copies.wait()

    def wait_for_kernels(self) -> None:
        self.kernels.wait()

    def _stages(self, host: np.ndarray) -> bool:
        return not self.pinned and self.stager.pays_for(host)


def _address(array: Any) -> int:
    return int(array.__cuda_array_interface__["data"][0])


HOST_LANES = Lanes(HostLane(), HostLane())


@cache
def _bus_lanes(threads: int, pinned: bool) -> Lanes:
    return Lanes(BusLane(threads, pinned), BusLane(1, pinned))


def open_lanes(device: Device, memory: Memory, threads: int) -> Lanes:
    """On a GPU, `memory` is staged or pinned, and that path has been opened."""
    return _bus_lanes(threads, memory == "pinned") if device.mode == "gpu" else HOST_LANES
