"""Under torchrun, rank 0 runs the session and treats all ranks as one worker: this one."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ....model.job import blocks
from ....model.shards import count_rows, shard
from ....system.errors import Unavailable
from ...measuring.verification import Evidence
from ...workers import pickles
from ...workers.messages import Opened, Started, WorkerRequest
from ...workers.runner import Runner
from ...workers.worker import A, Method, R, Worker
from . import launch, orders
from .orders import Order
from .runner import RankRunner, Share

_TIMEOUT_S = 1800.0  # Of one collective, where a call itself may take any time.
_ON_RANK_0: set[object] = {Runner.ceilings, Runner.outputs, Runner.run_audit}


class AcrossRanks(Worker):
    def _launch(self) -> None:
        self._runner = orders.runner_for(self.target, self.threads)

    def opened(self) -> Opened:
        if self._opened is None:
            try:
                self._opened = self._everywhere(Runner.open, environment=self._environment())
            except Unavailable as missing:
                self._opened = missing
        return super().opened()

    def call(self, method: Method[*A, R], *args: *A) -> R:
        self.opened()
        split: dict[object, Callable[..., Any]] = {
            Runner.start: self._start,
            Runner.meet: self._meet,
        }
        if method in _ON_RANK_0:
            return method(self._runner, *args)
        return split[method](*args) if method in split else self._everywhere(method, args=args)

    def _everywhere(self, method: Callable[..., R], **parts: Any) -> R:
        order = Order(self.target, self.threads, method.__name__, **parts)
        return orders.give([order] * launch.ranks())

    def _start(self, request: WorkerRequest) -> Started:
        """A shard of a mapped file travels as its place there, so only its own rank reads it."""
        ranks, rows = launch.ranks(), request.rows
        assert rows is not None
        problem = request.part_of(self._runner.whole_problem(request))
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
                folder = None if rank else request.outputs_folder  # Rank 0 gathers the outputs.
                part = shard(problem, rows, span)
                own = pickles.dumps(
                    dataclasses.replace(request, problem=part, fraction=1.0, outputs_folder=folder)
                )
            timeout_s = self.timeout_s or _TIMEOUT_S
            share = Share(own, span.start, longest, working, ranks, orders.own_gpus(), timeout_s)
            return Order(self.target, self.threads, RankRunner.start_share.__name__, (share,))

        started: Started = orders.give([order(rank) for rank in range(ranks)])
        return started

    def _meet(self, inputs: Path, outputs_folder: Path) -> Evidence | None:
        whole = dataclasses.replace(self._runner.whole, inputs=pickles.load(inputs))
        self._runner.whole = whole

        def order(rank: int) -> Order:
            own = dict(shard(whole, self._rows, self._spans[rank]).inputs)
            return Order(
                self.target,
                self.threads,
                Runner.meet.__name__,
                (own, None if rank else outputs_folder),
            )

        evidence: Evidence | None = orders.give([order(rank) for rank in range(launch.ranks())])
        return evidence
