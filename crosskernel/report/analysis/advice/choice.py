"""Choosing among estimates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..standings import Entry
from .estimate import Estimate


@dataclass(frozen=True)
class Choice:
    ranking: list[Estimate]  # Of our rows that are allowed, the fastest first. Never empty.
    library: Estimate | None  # The best peer that is allowed.
    everything: list[Estimate]  # Allowed or not, the fastest first.

    @cached_property
    def best(self) -> Estimate:
        return _shortest_of_fastest(self.ranking)

    @cached_property
    def others(self) -> list[Estimate]:
        """Of the backends other than the best one's."""
        return [e for e in self.ranking if e.entry.row.backend != self.best.entry.row.backend]

    @property
    def runner_up(self) -> Estimate | None:
        return _shortest_of_fastest(self.others) if self.others else None

    @property
    def advised(self) -> Estimate:
        """What the advice names first."""
        fastest = min(filter(None, [self.library, self.ranking[0]]), key=lambda one: one.total_s)
        return next(iter(_tied_with(fastest, [self.library, self.best])), fastest)

    @cached_property
    def notable(self) -> list[Estimate]:
        """Those that are named, each backend's fastest, and any shorter than all faster ones."""
        found = [one for one in (self.best, self.runner_up, self.library) if one]
        for place, one in enumerate(self.ranking):
            faster = [other.entry for other in self.ranking[:place]]
            leads = all(other.row.backend != one.entry.row.backend for other in faster)
            if one not in found and (leads or all(one.entry.sloc < e.sloc for e in faster)):
                found.append(one)
        return found

    def allows(self, one: Estimate) -> bool:
        return one in (*self.ranking, self.library)

    @property
    def baseline(self) -> Estimate | None:
        """As in a report: the fastest CPU row of the same algorithm, whatever the limits."""
        fit = (e for e in self.everything if not (e.on_gpu or e.entry.other_algorithm))
        return next(fit, None)

    @property
    def has_compiled_baseline(self) -> bool:
        ours = (e for e in self.everything if not (e.on_gpu or e.entry.peer))
        return any(e.entry.row.compile_cache for e in ours)


def choose(estimates: Sequence[Estimate], allowed: Callable[[Entry], bool]) -> Choice | None:
    everything = sorted(estimates, key=lambda one: one.total_s)
    kept = [one for one in everything if allowed(one.entry)]
    ours, peers = [e for e in kept if not e.entry.peer], [e for e in kept if e.entry.peer]
    if not ours:
        return None
    library = _plainest(_tied_with(kept[0], peers) or peers[:1]) if peers else None
    return Choice(ours, library, everything)


def _plainest(tied: Sequence[Estimate]) -> Estimate:
    """The fastest library, or the plain call that it extends: torch, for torch-padded."""
    fastest = tied[0]
    return next((e for e in tied if fastest.entry.name.startswith(f"{e.entry.name}-")), fastest)


def within_lines(entry: Entry, most_lines: int | None) -> bool:
    """A library counts as no code."""
    return entry.peer or most_lines is None or entry.sloc <= most_lines


def _shortest_of_fastest(ranking: Sequence[Estimate]) -> Estimate:
    return min(_tied_with(ranking[0], ranking), key=lambda one: one.entry.sloc)


def _tied_with(fastest: Estimate, others: Sequence[Estimate | None]) -> list[Estimate]:
    """Only the CPU's if it has any, since a GPU that gains nothing is not worth its start-up."""
    tied = [one for one in others if one and one.matches(fastest)]
    return [one for one in tied if not one.on_gpu] or tied
