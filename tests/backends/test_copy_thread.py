"""Streaming's copies, on a pretend driver that makes each as late as a GPU may."""

import ctypes
import threading
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest

from crosskernel.devices import driver
from crosskernel.devices.copy_thread import BusLane
from crosskernel.devices.staging import LEAST_BYTES


@pytest.fixture
def queues(monkeypatch):
    """By stream, the copies that have not been made."""
    queues, events, memory = defaultdict(list), {}, []

    def drain(stream):
        while queues[stream]:
            ctypes.memmove(*queues[stream].pop(0))

    def call(name, *args, blocking=False):
        values = [getattr(arg, "value", None) for arg in args]
        if name in ("cuMemHostAlloc", "cuStreamCreate", "cuEventCreate"):
            memory.append(np.zeros(values[1] or 1, np.uint8))
            args[0]._obj.value = memory[-1].ctypes.data
        elif name.startswith("cuMemcpy"):
            assert values[3], "a copy on the default stream would wait for kernels"
            queues[values[3]].append(values[:3])
        elif name == "cuEventRecord":
            events[values[0]] = values[1]
        elif name in ("cuEventQuery", "cuStreamSynchronize"):
            with lock:
                drain(events.get(values[0], values[0]))
        return 0

    lock = threading.Lock()
    monkeypatch.setattr(driver, "_call", call)
    return queues


@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize("size", [5, LEAST_BYTES + 3])
def test_a_copy_has_ended_when_it_returns_and_keeps_off_the_kernels_stream(queues, pinned, size):
    host = np.random.default_rng(0).integers(256, size=size, dtype=np.uint8)
    device, back = np.zeros_like(host), np.zeros_like(host)
    array = SimpleNamespace(__cuda_array_interface__={"data": (device.ctypes.data, False)})
    lane = BusLane(3, pinned)
    lane.send(host, array)
    assert np.array_equal(device, host)
    lane.receive(array, back)
    assert np.array_equal(back, host)
    assert lane.copies.handle.value in queues and lane.kernels.handle.value is None
    assert not any(queues.values())
