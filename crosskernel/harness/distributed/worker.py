"""All the ranks, as the one worker that a session or a solve on rank 0 talks to."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...core.errors import Unavailable
from ...core.job import blocks
from ...core.shards import count_rows, shard
from ...core.workload import load_workload
from .. import pickles
from ..runner import Opened, Started, Task
from ..verification import Evidence
from ..worker import Worker
from . import launch, orders
from .orders import Order
from .runner import Share

_TIMEOUT_S = 1800.0  # Of one collective, where a call itself may take any time.
_ON_RANK_0 = ("ceilings", "outputs", "run_audit")


class AcrossRanks(Worker):
    def _launch(self) -> None:
        self._runner = orders.runner_for(self.target, self.threads)

    def opened(self) -> Opened:
        if self._opened is None:
            try:
                self._opened = self._everywhere("open", environment=self._environment())
            except Unavailable as missing:
                self._opened = missing
        return super().opened()

    def call(self, method: str, *args: Any, folders: Iterable[Path] = ()) -> Any:
        self.opened()
        if method in _ON_RANK_0:
            return getattr(self._runner, method)(*args)
        if method == "start":
            return self._start(*args)
        if method == "measure":
            return self._everywhere("measure_together", args=(args[0], args[2]))
        if method == "meet":
            return self._meet(*args)
        return self._everywhere(method, args=args)

    def _everywhere(self, method: str, **parts: Any) -> Any:
        return orders.give([Order(self.target, self.threads, method, **parts)] * launch.ranks())

    def _start(self, task: Task) -> Started:
        """A shard of a mapped file travels as its place there, so only its own rank reads it."""
        workload, ranks = load_workload(task.folder), launch.ranks()
        rows, problem = workload.rows, self._runner.whole_problem(task)
        assert rows is not None
        if task.fraction < 1:
            problem = workload.module.shrink(problem, task.fraction)
        self._runner.whole, count = problem, count_rows(problem, rows)
        working = max(1, min(ranks, count)) if rows.sharded else ranks
        longest = blocks(count, working) if rows.sharded else count

        self._rows = rows
        self._spans = [
            range(count * rank // working, count * (rank + 1) // working)
            if rows.sharded
            else range(count)
            for rank in range(ranks)
        ]

        def order(rank: int) -> Order:
            span, own = self._spans[rank], b""
            if rank < working:
                folder = None if rank else task.outputs_folder  # Rank 0 gathers the outputs.
                part = shard(problem, rows, span)
                own = pickles.dumps(
                    dataclasses.replace(task, problem=part, fraction=1.0, outputs_folder=folder)
                )
            timeout_s = self.timeout_s or _TIMEOUT_S
            share = Share(own, span.start, longest, working, ranks, orders.own_gpus(), timeout_s)
            return Order(self.target, self.threads, "start_share", (share,), task.folder)

        started: Started = orders.give([order(rank) for rank in range(ranks)])
        return started

    def _meet(self, inputs: Path, outputs_folder: Path) -> Evidence | None:
        whole = dataclasses.replace(self._runner.whole, inputs=pickles.load(inputs))
        self._runner.whole = whole

        def order(rank: int) -> Order:
            own = dict(shard(whole, self._rows, self._spans[rank]).inputs)
            return Order(self.target, self.threads, "meet", (own, None if rank else outputs_folder))

        evidence: Evidence | None = orders.give([order(rank) for rank in range(launch.ranks())])
        return evidence
