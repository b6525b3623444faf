"""Whether a row's source also runs without CUDA, from rows that other runs measured."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ....record.schema import Run
from ...wording import counted, times
from ..collection import hardware
from ..standings import Entry, Standings, standings_of
from .estimate import cases_of


def source_of(entry: Entry) -> str:
    """What the rows of one implementation, or of one library, share across runs."""
    return entry.row.source or entry.row.variant


@dataclass(frozen=True)
class RowElsewhere:
    """A row that ran on a CPU, or through Vulkan or Metal."""

    standings: Standings
    entry: Entry

    @property
    def place(self) -> str:
        return self.entry.row.api or "CPU"

    @property
    def failed(self) -> bool:
        row = self.entry.row
        return row.outcome in ("wrong", "error") or row.failed_check

    @property
    def times_baseline(self) -> float | None:
        """Its time over that of the baseline of its own run, if both were measured whole."""
        speedup = self.standings.speedup(self.entry)
        if speedup is None or self.standings.speedup_extrapolated(self.entry):
            return None
        return 1 / speedup

    def describe(self) -> dict[str, Any]:
        baseline = self.standings.baseline
        return {
            "place": self.place,
            "outcome": self.entry.row.outcome,
            "hardware": hardware(self.standings.run.machine),
            "input_bytes": self.standings.case.upload_bytes,
            "total_s": self.entry.total.median_s if self.entry.timed else None,
            "baseline": baseline.name if baseline else None,
            "relative_time": self.times_baseline,
            "lines": self.entry.sloc if self.entry.effort else None,
        }


def rows_elsewhere(
    evidence: Run, workload: str, case: str, runs: Iterable[tuple[Run, Collection[str]]]
) -> list[RowElsewhere]:
    """The rows of that case whose code is the evidence's, or else today's.

    Each run comes with its sources that are not today's. Timed rows are first, then in the order
    of the runs, then the largest.
    """
    found = []
    for run, stale in runs:
        was = evidence.implementations
        changed = {
            key
            for key in stale
            if key not in was or was[key].sha256 != run.implementations[key].sha256
        }
        for info in sorted(cases_of(run, workload, case), key=lambda one: -one.upload_bytes):
            standings = standings_of(run, info)
            found += [
                RowElsewhere(standings, entry)
                for entry in standings.entries
                if (entry.row.device == "cpu" or entry.row.api) and entry.row.source not in changed
            ]
    return sorted(found, key=lambda one: not one.entry.timed)


@dataclass(frozen=True)
class Portability:
    rows: Sequence[RowElsewhere]
    # Neither of the next two allows a row. They say what is worth measuring, and how.
    candidates: Mapping[str, Collection[str]]  # By place: the sources that may run there.
    commands: Mapping[str, str]  # By place: "CPU" and "Vulkan".

    def of(self, entry: Entry) -> list[RowElsewhere]:
        """The best row of its source at each place: one that failed, if any did."""
        same = [one for one in self.rows if source_of(one.entry) == source_of(entry)]
        places: dict[str, RowElsewhere] = {}
        for one in sorted(same, key=lambda one: not one.failed):
            if one.failed or one.entry.timed or one.entry.row.api:  # Not an interpreter's check.
                places.setdefault(one.place, one)
        return sorted(places.values(), key=lambda one: one.place)

    def allows(self, entry: Entry) -> bool:
        """It was timed on a CPU, and failed neither there nor on Vulkan or Metal."""
        found = self.of(entry)
        on_cpu = entry.row.device == "cpu" or any(one.place == "CPU" for one in found)
        return on_cpu and not any(one.failed for one in found)

    def is_untried(self, entry: Entry, place: str) -> bool:
        tried = any(one.failed or one.place == place for one in self.of(entry))
        return source_of(entry) in self.candidates[place] and not tried

    def untried(self, faster: Iterable[Entry]) -> list[str]:
        """The names of those that only lack a row on a CPU."""
        return [e.name for e in faster if not self.allows(e) and self.is_untried(e, "CPU")]

    def notes(self, advised: Entry, faster: Sequence[Entry]) -> list[str]:
        """What the advice rests on, and why `faster` rows were passed over."""
        notes = [f"To try the CPU: {self.commands['CPU']}"] if self.untried(faster) else []
        for one in self.of(advised):
            if (one.place, advised.row.device) != ("CPU", "cpu"):
                notes.append(_as_measured(one, advised))
        if self.is_untried(advised, "Vulkan"):
            notes.append(f"No run has tried it through Vulkan: {self.commands['Vulkan']}")
        for entry in faster:
            if places := [one.place for one in self.of(entry) if one.failed]:
                notes.append(f"{entry.name} is ruled out: its {places[0]} row failed.")
        return notes


def _as_measured(one: RowElsewhere, advised: Entry) -> str:
    entry, machine, baseline = one.entry, one.standings.run.machine, one.standings.baseline
    where = "on a CPU" if one.place == "CPU" else f"through {one.place}"
    if entry.row.outcome == "checked":
        return f"{entry.name} was right {where}, in a check that was not timed."
    if not entry.timed:
        return f"{entry.name} did not run {where}: {entry.row.reason.rstrip('.')}."
    device = counted(machine.cpu.cores, "core")
    if machine.gpu and entry.row.api:
        device = machine.gpu.name
    text = f"{entry.name} was right {where} ({device}; {one.standings.case.shape})"
    if entry is baseline:
        text += ", and the fastest there"
    elif baseline and (ratio := one.times_baseline):
        text += f", in {times(ratio)} the time of {baseline.name}"
        text += " on that CPU" if entry.row.api else ""
    if entry.effort and entry.sloc != advised.sloc:
        text += f", with {entry.sloc_words}"
    return text + "."
