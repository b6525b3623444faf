"""A case's first calls, made side by side before any row is timed.

Each is mostly one core compiling, and together they are a quarter of a run on a GPU.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import TypeVar

from ...model.problem import Problem
from ...system.errors import InputError, Unavailable
from .messages import Started, WorkerRequest
from .runner import Runner
from .worker import Failure, TimedOut, Worker

LEAST_CORES = 8  # With fewer, the compilers would slow each other and be reported as slow.
MOST_MEMORY_SHARE = 1 / 32  # Of the GPU's, for a problem that every worker holds with its scratch.

K = TypeVar("K")
FirstCall = Started | TimedOut  # A hang is not waited for twice.


def has_room(problem: Problem[object], cores: int, free_bytes: int | None) -> bool:
    held_bytes = problem.upload_bytes + problem.download_bytes
    return cores >= LEAST_CORES and held_bytes <= MOST_MEMORY_SHARE * (free_bytes or 0)


def first_calls(rows: Sequence[tuple[K, Worker, WorkerRequest]]) -> Iterator[tuple[K, FirstCall]]:
    """Workers go in step, a request each. What fails is left for its row to meet and report."""
    queues: dict[Worker, list[tuple[K, Worker, WorkerRequest]]] = defaultdict(list)
    for row in rows:
        queues[row[1]].append(row)
    for turn in zip_longest(*queues.values()):
        asked = [
            (key, worker, request) for key, worker, request in filter(None, turn) if worker.is_open
        ]
        replies = [(key, worker.ask(Runner.start, request)) for key, worker, request in asked]
        for key, reply in replies:
            try:
                yield key, reply()
            except TimedOut as hang:
                yield key, hang
            except (Failure, InputError, Unavailable):
                continue
    for worker in queues:
        worker.let_go()
