"""What each step of a backend's ladder gained in compute time.

Compute time, not kernel time: a rung that works on the host between launches would look fast on
kernel time alone, and only compute has an interval to tell a gain from a tie.
"""

from dataclasses import dataclass

from ...record.statistics import tied
from ..wording import marked, times
from .standings import Entry, Standings, compute_of


@dataclass(frozen=True)
class Rung:
    entry: Entry
    previous: Entry | None  # The last rung before it that was timed.

    @property
    def gain(self) -> float | None:
        """Times as fast as the previous rung. None for the first rung, and for a tie."""
        if self.previous is None:
            return None
        before, after = compute_of(self.previous), compute_of(self.entry)
        return None if tied(before, after) else before.median_s / after.median_s

    @property
    def gain_text(self) -> str:
        gain = self.gain
        if gain is None:
            return "a tie" if self.previous else ""
        text = f"{times(gain)} as fast" if gain > 1 else f"{times(1 / gain)} as long"
        return marked(text, self.extrapolated)

    @property
    def extrapolated(self) -> bool:
        return any(entry.row.extrapolated for entry in (self.entry, self.previous) if entry)


def ladders(standings: Standings) -> list[list[Rung]]:
    """Each ladder that has at least two timed rungs."""
    workload = standings.run.workloads.get(standings.case.workload)
    usable = {
        (entry.row.backend, entry.row.variant): entry
        for entry in standings.ranked
        if entry.compute and entry.effort
    }
    found = []
    for backend, variants in workload.ladders.items() if workload else ():
        entries = [usable[backend, v] for v in variants if (backend, v) in usable]
        if any(entry.row.level == "simple" for entry in entries):
            entries = [entry for entry in entries if not entry.same_as_simple]
        if len(entries) > 1:
            found.append([Rung(*pair) for pair in zip(entries, [None, *entries], strict=False)])
    return found
