"""One pass over the chunks, with the next one's copy under way while this one is computed.

One thread makes all of an array's copies, in the order asked, so a buffer's results have left it
before its next chunk arrives. Its kernels are waited for before either copy is asked for, and its
next kernels wait for both.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from ....devices.copy_thread import Lanes
from ....devices.staging import LEAST_BYTES

BUFFERS = 2
Copies = list[Future[None]]


@dataclass(frozen=True)
class Chunk:
    rows: slice
    slot: str  # Its own if it stays, and otherwise one of the shared buffers.
    stays: bool


@dataclass
class Traffic:
    bytes: int = 0
    seconds: float = 0.0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def add(self, count: int, seconds: float) -> None:
        with self._lock:
            self.bytes += count
            self.seconds += seconds


@cache
def _copier(aside: bool) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, "crosskernel-side-copier" if aside else "crosskernel-copier")


def _await(copies: Copies) -> None:
    """Wait for all the copies, and only then raise the error of any that failed."""
    wait(copies)
    for copy in copies:
        copy.result()


@dataclass
class Pipeline:
    """The buffers and pending copies of one streamed call."""

    lanes: Lanes
    chunks: Sequence[Chunk]
    inputs: Mapping[str, np.ndarray]
    outputs: Mapping[str, np.ndarray]
    slots: Callable[[str, str], Any]  # The device's array, by an array's name and a slot's.
    overlap: bool = True
    up: Traffic = field(default_factory=Traffic)
    down: Traffic = field(default_factory=Traffic)
    _visited: set[tuple[str, int]] = field(default_factory=set)  # Names, with first rows.

    def walk(self, names: Sequence[str]) -> Iterator[tuple[slice, dict[str, Any]]]:
        waiting, free_buffers = deque(self.chunks), BUFFERS
        arriving: deque[tuple[Chunk, Copies]] = deque()
        leaving: dict[str, Copies] = {}  # By slot.
        self.lanes.main.wait_for_kernels()
        try:
            while waiting or arriving:
                while waiting and (waiting[0].stays or free_buffers):
                    if arriving and not self.overlap:
                        break
                    chunk = waiting.popleft()
                    free_buffers -= not chunk.stays
                    arrival = self._load(chunk, names) + leaving.pop(chunk.slot, [])
                    arriving.append((chunk, arrival))
                chunk, arrival = arriving.popleft()
                _await(arrival)
                yield chunk.rows, {name: self._piece(name, chunk) for name in names}
                if not (chunk.stays and self.overlap):
                    self.lanes.main.wait_for_kernels()
                if not chunk.stays:
                    free_buffers += 1
                    leaving[chunk.slot] = self._store(chunk, names)
        finally:
            left = [*chain(*leaving.values(), *(arrival for _, arrival in arriving))]
            wait(left)
        _await(left)

    def finish(self) -> None:
        """Download the outputs of the chunks that stayed on the device."""
        self.lanes.main.wait_for_kernels()
        for chunk in self.chunks:
            if chunk.stays:
                _await(self._store(chunk, list(self.outputs)))

    def _piece(self, name: str, chunk: Chunk) -> Any:
        return self.slots(name, chunk.slot)[: chunk.rows.stop - chunk.rows.start]

    def _load(self, chunk: Chunk, names: Sequence[str]) -> Copies:
        copies = []
        for name in names:
            again = (name, chunk.rows.start) in self._visited
            self._visited.add((name, chunk.rows.start))
            # An output holds something only from its second pass on.
            if not (again and chunk.stays) and (again or name in self.inputs):
                copies += self._copy(name, chunk, upward=True)
        return copies

    def _store(self, chunk: Chunk, names: Sequence[str]) -> Copies:
        written = (name for name in names if name in self.outputs)
        return [copy for name in written for copy in self._copy(name, chunk, upward=False)]

    def _copy(self, name: str, chunk: Chunk, upward: bool) -> Copies:
        whole = self.inputs[name] if upward and name in self.inputs else self.outputs[name]
        host, piece = whole[chunk.rows], self._piece(name, chunk)
        aside = whole[self.chunks[0].rows].nbytes < LEAST_BYTES  # The same for all its chunks.
        lane = self.lanes.side if aside else self.lanes.main

        def copy() -> None:
            start = time.perf_counter()
            if upward:
                lane.send(host, piece)
            else:
                lane.receive(piece, host)
            (self.up if upward else self.down).add(host.nbytes, time.perf_counter() - start)

        if self.overlap:
            return [_copier(aside).submit(copy)]
        copy()
        return []
