"""One pass over the chunks, with the next one's copy under way while this one is computed.

One thread makes every copy, in the order asked. So a buffer's results have left it before its next
chunk arrives, and the only other rule is to wait for its kernels before asking for either.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from ...backends.lanes import Lane

BUFFERS = 2


@dataclass(frozen=True)
class Chunk:
    rows: slice
    slot: str  # Its own if it stays, and otherwise one of the shared buffers.
    stays: bool


@dataclass
class Traffic:
    bytes: int = 0
    seconds: float = 0.0


@cache
def _copier() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, "crosskernel-copier")


@dataclass
class Pipeline:
    """It lasts for one call."""

    lane: Lane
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
        arriving: deque[tuple[Chunk, Future[None]]] = deque()
        leaving: list[Future[None]] = []
        self.lane.wait_for_kernels()
        try:
            while waiting or arriving:
                while waiting and (waiting[0].stays or free_buffers):
                    if arriving and not self.overlap:
                        break
                    chunk = waiting.popleft()
                    free_buffers -= not chunk.stays
                    arriving.append((chunk, self._load(chunk, names)))
                chunk, arrival = arriving.popleft()
                arrival.result()
                yield chunk.rows, {name: self._piece(name, chunk) for name in names}
                if not (chunk.stays and self.overlap):
                    self.lane.wait_for_kernels()
                if not chunk.stays:
                    free_buffers += 1
                    leaving.append(self._store(chunk, names))
        finally:
            wait([*leaving, *(arrival for _, arrival in arriving)])
        for departure in leaving:
            departure.result()

    def finish(self) -> None:
        """Bring home the outputs of the chunks that stayed."""
        self.lane.wait_for_kernels()
        for chunk in self.chunks:
            if chunk.stays:
                self._store(chunk, list(self.outputs)).result()

    def _piece(self, name: str, chunk: Chunk) -> Any:
        return self.slots(name, chunk.slot)[: chunk.rows.stop - chunk.rows.start]

    def _load(self, chunk: Chunk, names: Sequence[str]) -> Future[None]:
        pairs = []
        for name in names:
            again = (name, chunk.rows.start) in self._visited
            self._visited.add((name, chunk.rows.start))
            # An output holds something only from its second pass on.
            if not (again and chunk.stays) and (again or name in self.inputs):
                host = self.inputs[name] if name in self.inputs else self.outputs[name]
                pairs.append((host[chunk.rows], self._piece(name, chunk)))
        return self._copy(pairs, self.lane.send, self.up)

    def _store(self, chunk: Chunk, names: Sequence[str]) -> Future[None]:
        written = (name for name in names if name in self.outputs)
        pairs = [(self.outputs[name][chunk.rows], self._piece(name, chunk)) for name in written]
        return self._copy(pairs, lambda host, piece: self.lane.receive(piece, host), self.down)

    def _copy(
        self,
        pairs: list[tuple[np.ndarray, Any]],
        move: Callable[[np.ndarray, Any], None],
        traffic: Traffic,
    ) -> Future[None]:
        def copy() -> None:
            for host, piece in pairs:
                start = time.perf_counter()
                move(host, piece)
                traffic.seconds += time.perf_counter() - start
                traffic.bytes += host.nbytes

        if pairs and self.overlap:
            return _copier().submit(copy)
        done: Future[None] = Future()
        copy()
        done.set_result(None)
        return done
