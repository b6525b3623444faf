"""How many threads a call on the CPU really used."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from ...system import threads

_LEAST_S = 0.05  # A thread's time moves in ticks of 10 ms, so less than this says nothing.
_LEAST_SHARE = 0.1  # Of the calls' time.


class ThreadCount:
    def __init__(self) -> None:
        self.shares = 0  # The most that one `parallel_for` had.
        self._busy_s: Counter[int] = Counter()

    @contextmanager
    def watching(self) -> Iterator[None]:
        self._busy_s.subtract(_times_s())
        threads.take_most_shares()
        yield
        self.shares = max(self.shares, threads.take_most_shares())
        self._busy_s.update(_times_s())

    def used(self, calls_s: float) -> int | None:
        """The number of threads that worked, or None if the calls were too short to tell.

        The calling thread also poisons the outputs, so its own time is no measure for the others.
        """
        if self.shares or calls_s < _LEAST_S:
            return self.shares or None  # A pool's threads take turns, so its own count is truer.
        return sum(busy_s >= _LEAST_SHARE * calls_s for busy_s in self._busy_s.values()) or None


def _times_s() -> dict[int, float]:
    return {one.id: one.user_time + one.system_time for one in psutil.Process().threads()}
