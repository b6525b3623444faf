"""The stager's bookkeeping, with copies that happen as late as a GPU's may."""

import numpy as np
import pytest

from crosskernel.backends.staging import MAX_PIECE_BYTES, MIN_PIECE_BYTES, Stager


class LateSlot:
    def __init__(self, size):
        self.host, self.queued = np.zeros(size, np.uint8), []

    def send(self, device, start, count):
        self.queued.append((device[start : start + count], self.host[:count]))

    def receive(self, device, start, count):
        self.queued.append((self.host[:count], device[start : start + count]))

    def wait(self):
        while self.queued:
            np.copyto(*self.queued.pop(0))


@pytest.mark.parametrize("threads", [1, 3, 16])
@pytest.mark.parametrize("size", [1, 2 * MIN_PIECE_BYTES + 1, 10 * MAX_PIECE_BYTES - 3])
def test_every_byte_arrives_and_returns(threads, size):
    host = np.random.default_rng(size).integers(256, size=size, dtype=np.uint8)
    stager, device, back = Stager(LateSlot, threads), np.zeros_like(host), np.zeros_like(host)
    stager.upload(host, device)
    for slots in stager.slots:
        for slot in slots:
            slot.wait()
    stager.download(device, back)
    assert np.array_equal(device, host)
    assert np.array_equal(back, host)
