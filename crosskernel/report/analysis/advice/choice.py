"""Choosing among estimates, and how often that choice is right."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....record.schema import Run
from .estimate import Estimate, cases_of, estimate, observations

NEAR = 1.05  # Estimates are no better than this, so within it the shorter code is chosen.


@dataclass(frozen=True)
class Choice:
    ranking: list[Estimate]  # Of our rows, the fastest first. Never empty.
    library: Estimate | None  # The fastest peer.

    @property
    def best(self) -> Estimate:
        return _shortest_of_fastest(self.ranking)

    @property
    def runner_up(self) -> Estimate | None:
        """The best estimate among the other backends."""
        others = [e for e in self.ranking if e.entry.row.backend != self.best.entry.row.backend]
        return _shortest_of_fastest(others) if others else None

    @property
    def library_wins(self) -> bool:
        return self.library is not None and self.library.total_s <= NEAR * self.best.total_s


def choose(estimates: Sequence[Estimate]) -> Choice | None:
    ordered = sorted(estimates, key=lambda one: one.total_s)
    ours = [one for one in ordered if not one.entry.peer]
    return Choice(ours, next((one for one in ordered if one.entry.peer), None)) if ours else None


def regrets(run: Run) -> list[float]:
    """Leave each size of a sweep out in turn: the advised row's time there, over the winner's.

    Sizes that were added to narrow a crossover have too few rows to have a winner.
    """
    assert run.sweep is not None
    cases, found = cases_of(run, run.sweep.workload, run.sweep.case), []
    everyone = sum(not series[0].entry.peer for series in observations(run, cases))
    for left_out in cases:
        measured = {
            (one.entry.row.backend, one.entry.row.variant): one.entry.total.median_s
            for (one,) in observations(run, [left_out])
            if not one.entry.peer
        }
        others = observations(run, [case for case in cases if case is not left_out])
        choice = choose([estimate(s, left_out.upload_bytes, left_out.steps) for s in others])
        if choice and len(measured) == everyone:
            row = choice.best.entry.row
            found.append(measured[row.backend, row.variant] / min(measured.values()))
    return found


def _shortest_of_fastest(ranking: Sequence[Estimate]) -> Estimate:
    near = [one for one in ranking if one.total_s <= NEAR * ranking[0].total_s]
    return min(near, key=lambda one: one.entry.sloc)
