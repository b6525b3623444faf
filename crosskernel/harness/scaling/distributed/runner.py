"""A Runner on one rank. All working ranks take each step together."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ....model.problem import Arrays, Problem
from ....model.shards import stack
from ....record.schema import Distribution, Policy
from ....record.statistics import summarise
from ....system.errors import InputError, Unavailable
from ...measuring.measure import Measured, Measurer
from ...measuring.verification import Evidence, Verifier
from ...workers import pickles
from ...workers.messages import Started, WorkerRequest
from ...workers.runner import Runner
from .crew import Collectives, Crew

Outputs = dict[str, np.ndarray]


@dataclass(frozen=True)
class Share:
    request: bytes  # Pickled, with this rank's shard as its problem. Empty if it has no rows.
    first_row: int
    longest: int  # Of the shards, in rows.
    working: int
    ranks: int
    own_gpus: bool  # No two ranks share one, which NCCL demands.
    timeout_s: float


class RankRunner(Runner):
    whole: Problem[Any]  # On rank 0.
    working = False

    def start_share(self, share: Share) -> Started | None:
        on_gpu = self.device.mode == "gpu"
        collectives: Collectives = "nccl" if on_gpu and share.own_gpus else "gloo"
        crew = Crew(share.working, collectives, share.timeout_s, self.device.synchronise)
        self.crew, self.ranks, self.working = crew, share.ranks, crew.includes_me
        if not self.working:
            return None
        request: WorkerRequest = pickles.load(share.request)
        if on_gpu and request.memory == "native":  # Taichi's own arrays are closed to torch.
            request = dataclasses.replace(request, memory="staged")
        refusal = None
        try:
            self.prepare(
                request,
                merge=crew.merge,
                rank=crew.rank,
                ranks=crew.count,
                longest_shard=share.longest,
            )
        except (InputError, Unavailable) as error:
            refusal = error
        # One shard may be refused and another not, and then no rank may begin to merge.
        for anyones in filter(None, crew.exchange(refusal)):
            raise anyones
        self.call.collect = self._collector(request, share.first_row)
        started = self.first_call(request)
        crew.trusted = True
        return started

    def again(self, other_poison: bool = False) -> float:
        return super().again(other_poison) if self.working else 0.0

    def meet(self, inputs: Arrays | Path, outputs_folder: Path | None) -> Evidence | None:
        return super().meet(inputs, outputs_folder) if self.working else None

    def can_overwrite_inputs(self) -> bool:
        return all(self.crew.exchange(super().can_overwrite_inputs()))

    def evidence(self) -> Evidence:
        """What the calls left to be judged, with the first fault that any rank found."""
        if not self.working:
            return Evidence()
        own = super().evidence()
        return Evidence(next(filter(None, self.crew.exchange(own.fault)), None), own.outputs)

    def measure(self, policy: Policy, brief: bool = False, judging_s: float = 0.0) -> Measured:
        if not self.working:
            return Measured(summarise([0]), summarise([0]), {})  # Only rank 0's is used.
        measurer = _MeasurerInStep(
            self.verifier, policy, self.memory_limit.limit_bytes, judging_s, self.crew
        )
        with threadpool_limits(self.library_threads):
            measured = measurer.measure(brief=True)  # The rest would run by each rank's own clock.
        distribution = Distribution(
            ranks=self.ranks,
            working=self.crew.count,
            collectives=self.crew.collectives,
            merges=self.crew.merges,
            merged_bytes=self.crew.merged_bytes,
            communication=summarise(measurer.communication_s[-len(measured.total.samples_s) :]),
        )
        return dataclasses.replace(measured, distribution=distribution)

    def _collector(self, request: WorkerRequest, first_row: int) -> Callable[[Outputs], Outputs]:
        rows, combine = request.rows, request.combine
        assert rows is not None

        def collect(own: Outputs) -> Outputs:
            if not rows.sharded:
                return own
            wanted = combine or self.crew.rank == 0
            parts = self.crew.gather(
                (first_row, {n: a for n, a in own.items() if wanted or n in rows.names})
            )
            if not parts:
                return own
            return combine(self.whole, parts) if combine else stack(rows, [p for _, p in parts])

        return collect


class _MeasurerInStep(Measurer):
    """Every rank sees the same times, and so takes the same number of rounds."""

    bursts = False  # Whether one fits would differ between ranks.

    def __init__(
        self,
        verifier: Verifier,
        policy: Policy,
        limit_bytes: int | None,
        judging_s: float,
        crew: Crew,
    ) -> None:
        super().__init__(verifier, policy, limit_bytes, judging_s)
        self.crew, self.communication_s = crew, list[float]()

    def clock(self, action: Callable[[], object]) -> float:
        self.crew.barrier()
        self.crew.reset()
        times_s = self.crew.exchange((super().clock(action), self.crew.communication_s))
        self.communication_s.append(min(communication_s for _, communication_s in times_s))
        return max(whole_s for whole_s, _ in times_s)

    def now(self) -> float:
        return self.crew.exchange(super().now())[0]
