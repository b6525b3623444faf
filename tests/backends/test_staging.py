"""The stager's bookkeeping, with copies that happen as late as a GPU's may."""

import numpy as np
import pytest

from crosskernel.devices import driver
from crosskernel.devices.staging import PIECE_BYTES, Stager

ADDRESS = 1 << 40


@pytest.mark.parametrize("threads", [1, 3, 16])
@pytest.mark.parametrize("size", [1, 4 * PIECE_BYTES, 25 * PIECE_BYTES - 3])
def test_every_byte_arrives_and_returns(monkeypatch, threads, size):
    host = np.random.default_rng(size).integers(256, size=size, dtype=np.uint8)
    device, back = np.zeros_like(host), np.zeros_like(host)

    class LateBuffer:
        def __init__(self, size, stream):
            self.host, self.queued = np.zeros(size, np.uint8), []

        def send(self, address, count):
            self.queued.append((device[address - ADDRESS :][:count], self.host[:count]))

        def receive(self, address, count):
            self.queued.append((self.host[:count], device[address - ADDRESS :][:count]))

        def wait(self):
            while self.queued:
                np.copyto(*self.queued.pop(0))

    monkeypatch.setattr(driver, "PinnedBuffer", LateBuffer)
    monkeypatch.setattr(driver, "current_context", lambda: None)
    monkeypatch.setattr(driver, "enter_context", lambda context: None)
    stager = Stager(threads, driver.Stream())
    stager.upload(host, ADDRESS)
    for pair in stager.buffers:
        for buffer in pair:
            buffer.wait()
    stager.download(ADDRESS, back)
    assert np.array_equal(device, host)
    assert np.array_equal(back, host)
