"""The workers of one run, and computing once on any of them."""

from collections.abc import Mapping
from dataclasses import replace
from types import TracebackType
from typing import Any

import numpy as np

from ...model.backend import Hardware
from ...model.backend_catalogue import find_backends
from ...model.implementation import Implementation, Peer
from ...model.problem import Arrays, Problem
from ...model.workload import Workload
from ...record.schema import PEER, Memory
from ...system.errors import Unavailable
from ..measuring.guards import is_poison
from ..scaling.distributed import launch
from .fitting import MemoryLimit
from .messages import Target, WorkerRequest
from .runner import Runner
from .worker import TIMEOUT_S, Failure, InProcess, Worker


def target_of(program: Implementation | Peer) -> Target:
    if isinstance(program, Peer):
        return Target(PEER, program.arrays)
    return Target(
        program.backend,
        function=program.variant if program.own_backend else "",
        own_backend=program.own_backend,
        in_process=program.in_process,
    )


def path_for(worker: Worker, common: Memory) -> Memory:
    """The worker's transfer path. On the host, nothing is transferred."""
    return common if worker.on_gpu else "native"


class Pool:
    def __init__(
        self,
        threads: int | None = None,
        in_process: bool = False,
        timeout_s: float | None = TIMEOUT_S,
        cold_caches: bool = True,
        profiled: bool = False,
        arches: Mapping[str, str] | None = None,
    ) -> None:
        self.threads, self.timeout_s = threads or launch.own_cores(), timeout_s
        self.cold_caches, self.profiled, self.arches = cold_caches, profiled, arches or {}
        self.kind: type[Worker] = InProcess if in_process else Worker
        if launch.ranks():
            from ..scaling.distributed.worker import AcrossRanks

            self.kind = AcrossRanks
        self.workers: dict[Target, Worker] = {}
        self.narrowed = False  # In the last `compute`, float32 stood in for float64.
        self._can_stage = True

    def worker(self, target: Target) -> Worker:
        if target not in self.workers:
            placed = replace(target, arch=self.arches.get(target.backend, ""))
            self.workers[target] = (InProcess if target.in_process else self.kind)(
                placed, self.threads, self.timeout_s, self.cold_caches, self.profiled
            )
        return self.workers[target]

    def common_path(self, asked: Memory | None) -> Memory:
        """The transfer path of every GPU row: staged, unless some open backend cannot stage."""
        on_gpu = (worker.opened() for worker in self.workers.values() if worker.on_gpu)
        self._can_stage &= all("staged" in opened.paths for opened in on_gpu)
        return asked or ("staged" if self._can_stage else "native")

    def use_threads(self, threads: int) -> None:
        """Libraries fix their threads as they start, so another number needs new workers."""
        if threads != self.threads:
            self.close()
            self.threads = threads

    def compute(
        self,
        workload: Workload,
        program: Implementation | Peer,
        problem: Problem[Any],
        memory: Memory | None = None,
        tuning: Mapping[str, int] | None = None,
        chunk_rows: int | None = None,
        memory_limit: MemoryLimit | None = None,
    ) -> Arrays:
        """The outputs of one call. Raises Unavailable where nothing can be computed."""
        worker = self.worker(target_of(program))
        opened = worker.opened()
        if opened.mode == "compiler":
            title = find_backends()[worker.target.backend].title
            raise Unavailable(f"{title} needs an NVIDIA GPU, and none was found")
        request = replace(
            WorkerRequest.of(workload, problem, program),
            memory=path_for(worker, self.common_path(memory)),
            tuning=tuning or {},
            chunk_rows=chunk_rows,
            memory_limit=memory_limit or MemoryLimit(),
        )
        started = worker.call(Runner.start, request)
        if fault := started.evidence.fault:
            raise Failure(f"{program.name} is wrong: {fault.detail}")
        self.narrowed = started.narrowed
        worker.call(Runner.run_audit, None)
        return worker.call(Runner.outputs)

    def unwritten(self, program: Implementation, problem: Problem[Any], outputs: Arrays) -> str:
        """What the last `compute` left unwritten, in words, or nothing.

        A right answer may hold the poison's value, so where one does, the call is made again from
        another poison, and only the elements that then change count.
        """
        suspects = {name: is_poison(outputs[name]) for name in problem.outputs}
        if not any(mask.any() for mask in suspects.values()):
            return ""
        worker = self.worker(target_of(program))
        worker.call(Runner.again, True)
        again = worker.call(Runner.outputs)
        for name, mask in suspects.items():
            if count := int(np.count_nonzero(mask & ~is_poison(again[name]))):
                return (
                    f"it left {count:,} of the {mask.size:,} elements of {name} unwritten, or made "
                    "them from memory that it had not written"
                )
        return ""

    def compile(
        self,
        workload: Workload,
        implementation: Implementation,
        problem: Problem[Any],
        hardware: Hardware,
        tuning: Mapping[str, int] | None = None,
    ) -> None:
        """Build every kernel that a call would launch on `hardware`, within its limits."""
        worker = self.worker(Target(implementation.backend, compile_for=hardware))
        request = replace(WorkerRequest.of(workload, problem, implementation), tuning=tuning or {})
        worker.call(Runner.start, request)

    def close(self) -> None:
        for worker in self.workers.values():
            worker.kill()
        while self.workers:
            self.workers.popitem()[1].close()

    def __enter__(self) -> "Pool":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()
