"""The `staged` transfer path, which copies ordinary host memory at nearly the bus's speed.

The driver stages a pageable copy through pinned memory on one thread, which is far slower than the
bus. Here several threads do that, each filling one pinned buffer while its other is in flight.
Every GPU backend shares this code.
"""

import itertools
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np

from ..system.threads import parallel_for
from . import driver

MAX_THREADS = 8  # More only queue for the interpreter lock.
PIECE_BYTES = 4 << 20  # The bus idles while the first pieces fill, but each costs a call.
LEAST_BYTES = 16 << 20  # Below this, waking the threads costs more than they save.
STAGING_FILES = (Path(__file__), Path(driver.__file__))
TENSOR_FILES = (Path(__file__).with_name("tensors.py"), *STAGING_FILES)

Pieces = Iterator[tuple[driver.PinnedBuffer, int, np.ndarray]]  # With its offset in the array.


class Stager:
    def __init__(self, threads: int, stream: driver.Stream) -> None:
        """The GPU's context must be current."""
        self.context = driver.current_context()
        self.buffers = [
            [driver.PinnedBuffer(PIECE_BYTES, stream) for _ in range(2)]
            for _ in range(min(threads, MAX_THREADS))
        ]

    def pays_for(self, host: np.ndarray) -> bool:
        return len(self.buffers) > 1 and host.nbytes >= LEAST_BYTES

    def upload(self, host: np.ndarray, device_address: int) -> None:
        def send(pieces: Pieces) -> None:
            for buffer, offset, piece in pieces:
                buffer.wait()
                np.copyto(buffer.host[: piece.size], piece)
                buffer.send(device_address + offset, piece.size)

        self._share(host, send)

    def download(self, device_address: int, host: np.ndarray) -> None:
        def unload(buffer: driver.PinnedBuffer, piece: np.ndarray) -> None:
            buffer.wait()
            np.copyto(piece, buffer.host[: piece.size])

        def receive(pieces: Pieces) -> None:
            in_flight = None
            for buffer, offset, piece in pieces:
                buffer.receive(device_address + offset, piece.size)
                if in_flight:
                    unload(*in_flight)
                in_flight = buffer, piece
            if in_flight:
                unload(*in_flight)

        self._share(host, receive)

    def _share(self, host: np.ndarray, work: Callable[[Pieces], None]) -> None:
        flat = host.reshape(-1).view(np.uint8)
        # Threads take pieces as they come free, since some wake much later than others.
        offsets = iter(range(0, flat.size, PIECE_BYTES))

        def share(thread: int, *_: int) -> None:
            driver.enter_context(self.context)
            turns = zip(itertools.cycle(self.buffers[thread]), offsets, strict=False)
            work((buffer, at, flat[at : at + PIECE_BYTES]) for buffer, at in turns)

        parallel_for(max(1, flat.size // (2 * PIECE_BYTES)), share, len(self.buffers))


@cache
def stager(threads: int) -> Stager:
    """The process's one Stager, shared by all the libraries in it."""
    return Stager(threads, driver.Stream())
