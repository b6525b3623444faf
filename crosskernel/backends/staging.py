"""Pageable memory at close to the bus's speed.

The driver stages a pageable copy through pinned memory on one thread, which is far slower than the
bus. Here several threads do that, each filling one pinned buffer while its other is in flight.
"""

from typing import Any, Protocol

import numpy as np

from ..core.job import blocks
from ..core.threads import parallel_for

MAX_THREADS = 8  # More gain nothing: the host's memory is then the limit.
# A piece must outweigh the interpreter's cost of sending it, yet stay in the CPU's cache.
MIN_PIECE_BYTES, MAX_PIECE_BYTES = 1 << 20, 4 << 20
LEAST_BYTES = 2 * MIN_PIECE_BYTES  # Smaller arrays go faster directly.


class Slot(Protocol):
    """A pinned buffer. Copies are queued on the default stream, in order with the kernels."""

    host: np.ndarray

    def send(self, device_bytes: Any, start: int, count: int) -> None: ...

    def receive(self, device_bytes: Any, start: int, count: int) -> None: ...

    def wait(self) -> None:
        """Until its last copy has ended."""


class Stager:
    def __init__(self, slot_type: Any, threads: int) -> None:
        self.threads = min(threads, MAX_THREADS)
        self.slots: list[list[Slot]] = [
            [slot_type(MAX_PIECE_BYTES) for _ in range(2)] for _ in range(self.threads)
        ]

    def upload(self, host: np.ndarray, device_bytes: Any) -> None:
        pieces = self._pieces(host)

        def work(thread: int, first: int, last: int) -> None:
            for index in range(first, last):
                start, piece = pieces[index]
                slot = self.slots[thread][index % 2]
                slot.wait()
                np.copyto(slot.host[: piece.size], piece)
                slot.send(device_bytes, start, piece.size)

        parallel_for(len(pieces), work, self.threads)

    def download(self, device_bytes: Any, host: np.ndarray) -> None:
        pieces = self._pieces(host)

        def work(thread: int, first: int, last: int) -> None:
            slots = self.slots[thread]
            for index in range(first, last + 1):
                if index < last:
                    start, piece = pieces[index]
                    slots[index % 2].receive(device_bytes, start, piece.size)
                if index > first:
                    slot, (_, piece) = slots[(index - 1) % 2], pieces[index - 1]
                    slot.wait()
                    np.copyto(piece, slot.host[: piece.size])

        parallel_for(len(pieces), work, self.threads)

    def _pieces(self, host: np.ndarray) -> list[tuple[int, np.ndarray]]:
        flat = host.reshape(-1).view(np.uint8)
        # Every thread gets the same number of pieces, so none is left working alone at the end.
        count = self.threads * blocks(flat.size, self.threads * MAX_PIECE_BYTES)
        size = max(MIN_PIECE_BYTES, 4096 * blocks(flat.size, 4096 * count))
        return [(start, flat[start : start + size]) for start in range(0, flat.size, size)]
