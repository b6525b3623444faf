"""One case's rows with what follows from comparing them: ranks, ties and speed-ups.

Every report starts from here, so that none can disagree with another.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from msgspec import structs

from ...record.effort import uses_intrinsics
from ...record.schema import PEER, CaseInfo, Counters, Effort, Row, Run, Timing
from ...record.statistics import beats, ranks, tied
from ..wording import INTRINSICS, counted
from .drift import LEAST_DRIFT, drift_of, with_drift

PEER_COLOUR = "#777777"
_HOST_BOUND = 0.25  # The kernels' share of compute, below which the host sets a GPU row's time.
_SLOWED = 1.5  # A native total is of three calls at most, so a smaller gap can be chance.


@dataclass(frozen=True, eq=False)
class Entry:
    """A row, with what the rest of the record says about it."""

    row: Row
    title: str  # Of its backend; a peer's own name.
    colour: str
    effort: Effort | None
    same_as_simple: bool  # A tuned row that has no source of its own.
    stale: bool
    other_algorithm: str = ""  # What it does in place of the workload's algorithm.
    forced_difference: str = ""  # Where its model cannot follow the algorithm of its level.
    intrinsics: bool = False  # Its lines include inline PTX or intrinsics, outside CUDA.
    function: bool = False  # A function of `bench`, which its user has named.
    drift: float = LEAST_DRIFT  # Of its case's transfers.

    @property
    def peer(self) -> bool:
        return self.row.backend == PEER

    @property
    def timed(self) -> bool:
        return self.row.outcome == "ok" and self.row.total is not None

    @property
    def name(self) -> str:
        if self.function:
            return self.row.variant
        return self.title if self.peer else f"{self.title} {self.row.variant}"

    @property
    def place(self) -> str:
        """Where it ran and how its data got there: "GPU, staged", "CPU, 16 threads"."""
        row = self.row
        if row.device is None:
            return ""
        detail = counted(row.threads, "thread") if row.device == "cpu" and row.threads else None
        spread = f"× {counted(row.distribution.ranks, 'rank')}" if row.distribution else ""
        detail = " ".join(filter(None, [row.memory or detail, spread]))
        streamed = "streamed" if row.streaming else ""
        return ", ".join(filter(None, [row.device.upper(), detail, streamed]))

    @property
    def marks(self) -> list[str]:
        """The caveats that go with this row wherever it is named."""
        marks = {"stale": self.stale, "another algorithm": bool(self.other_algorithm)}
        return [mark for mark, applies in marks.items() if applies]

    @property
    def standing(self) -> str:
        """What goes under its name in a table or a chart: "GPU, native, peer"."""
        return ", ".join(filter(None, [self.place, "peer" if self.peer else "", *self.marks]))

    @property
    def label(self) -> str:
        details = ", ".join(filter(None, [self.place, *self.marks]))
        return f"{self.name} ({details})" if details else self.name

    @property
    def total(self) -> Timing:
        return with_drift(self.row, self.drift)

    @property
    def compute(self) -> Timing | None:
        """Time without transfers. A GPU row that was not split into phases has none."""
        return self.row.compute or (self.row.total if self.row.device == "cpu" else None)

    @property
    def host_bound(self) -> bool:
        """Whether a GPU row spends most of its time in neither kernels nor transfers."""
        row = self.row
        if not (row.kernel_s and row.compute and row.total):
            return False
        compute_s = row.compute.median_s
        return row.kernel_s < _HOST_BOUND * compute_s and 2 * compute_s > row.total.median_s

    @property
    def slowed_by_staging(self) -> bool:
        """Whether it computes for longer on staged arrays than its whole native call takes."""
        row = self.row
        if not (row.total_native and row.total and row.compute):
            return False
        return _SLOWED * row.total_native.median_s < min(row.total.median_s, row.compute.median_s)

    @property
    def counters(self) -> Counters | None:
        return self.row.kernel.counters if self.row.kernel else None

    @property
    def compile_s(self) -> float | None:
        """None without a compiler. Noise can take this difference of two times below 0."""
        row = self.row
        return None if row.compile_s is None or not row.compile_cache else max(row.compile_s, 0)

    @property
    def sloc(self) -> int:
        assert self.effort is not None, "only rows with source are counted"
        return self.effort.sloc

    @property
    def sloc_text(self) -> str:
        """For a table or a chart, which then needs INTRINSICS_LEGEND."""
        return f"{self.sloc:,}{INTRINSICS if self.intrinsics else ''}"

    @property
    def sloc_words(self) -> str:
        return counted(self.sloc, "line") + (" with intrinsics" if self.intrinsics else "")


Clock = Callable[[Entry], Timing]


def total_of(entry: Entry) -> Timing:
    return entry.total


def compute_of(entry: Entry) -> Timing:
    assert entry.compute is not None, "only rows with a compute time are compared on it"
    return entry.compute


def kernels_of(entry: Entry) -> Timing:
    """The time that the GPU was busy, which has no interval."""
    kernel_s = entry.row.kernel_s
    assert kernel_s is not None, "only profiled rows are compared on it"
    return Timing(kernel_s, kernel_s, kernel_s, ())


def paths_differ(*entries: Entry) -> bool:
    """If so, a ratio of their totals compares copy routines as much as kernels."""
    return len({entry.row.memory for entry in entries if entry.row.device == "gpu"}) > 1


def by_speed(entries: Sequence[Entry], clock: Clock = total_of) -> list[Entry]:
    return sorted(entries, key=lambda entry: clock(entry).median_s)


def leaders(entries: Sequence[Entry], clock: Clock = total_of) -> list[Entry]:
    """The entries that no other clearly beats, the lowest median first."""
    ordered = by_speed(entries, clock)
    places = ranks([clock(entry) for entry in ordered])
    return [entry for entry, place in zip(ordered, places, strict=True) if place == 1]


def champion(entries: Sequence[Entry]) -> Entry:
    """The leader to quote. Luck on the host orders a tie, so the device chooses within it."""
    first, *_ = best = leaders(entries)
    alike = [e for e in best if e.row.device == first.row.device and e.compute]
    clock = kernels_of if all(entry.host_bound for entry in alike) else compute_of
    return next(iter(by_speed(alike, clock)), first)


@dataclass(frozen=True, eq=False)
class Standings:
    run: Run
    case: CaseInfo
    entries: list[Entry]  # In the record's order.
    ranked: list[Entry]  # Timed rows of ours with the workload's algorithm, by their medians.
    peers: list[Entry]  # Timed peers, likewise.
    baseline: Entry | None

    @property
    def workload_title(self) -> str:
        workload = self.run.workloads.get(self.case.workload)
        return workload.title if workload else self.case.workload

    @property
    def title(self) -> str:
        return f"{self.workload_title}: {self.case.name}"

    @property
    def shape(self) -> str:
        """With the type of its floats, unless that is float32 or its name has it."""
        case = self.case
        unusual = "float" in case.dtype and case.dtype != "float32" and case.dtype not in case.name
        return f"{case.shape}, {case.dtype}" if unusual else case.shape

    @property
    def principals(self) -> list[Entry]:
        """The simple and the tuned row of each backend, timed or not."""
        return [entry for entry in self.entries if entry.row.variant == entry.row.level != "peer"]

    @property
    def lacks_compiled_baseline(self) -> bool:
        """Whether no CPU row of ours with a compiler was there to be the baseline."""
        named = self.baseline is not None and self.baseline.row.is_baseline
        compiled = (e.row.device == "cpu" and e.row.compile_cache for e in self.ranked)
        return not (named or any(compiled))

    @property
    def others(self) -> list[Entry]:
        """Timed rows that solve the problem by another algorithm, and so have no rank."""
        return by_speed([e for e in self.entries if e.timed and e.other_algorithm and not e.peer])

    @property
    def cpu_shortcut(self) -> Entry | None:
        """The fastest right CPU row with another algorithm, if it beats the baseline."""
        found = by_speed(
            [
                entry
                for entry in self.timed
                if entry.row.device == "cpu" and entry.other_algorithm
                if not (entry.row.failed_check or entry.row.extrapolated)
            ]
        )
        better = found and self.baseline and beats(found[0].total, self.baseline.total)
        return found[0] if better else None

    @property
    def stand_ins(self) -> list[Entry]:
        """Simple rows that face other backends' tuned ones, since their backend has none."""
        tuned = {entry.row.backend for entry in self.entries if entry.row.level == "tuned"}
        simple = [entry for entry in self.ranked if entry.row.level == "simple"]
        return [entry for entry in simple if tuned and entry.row.backend not in tuned]

    @property
    def untimed(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.timed]

    @property
    def timed(self) -> list[Entry]:
        return self.ranked + self.others + self.peers

    def without_transfers(self) -> "Standings":
        """The ranked rows alone, with compute standing for the total."""
        resident = {
            entry: replace(entry, row=structs.replace(entry.row, total=entry.compute, memory=None))
            for entry in self.ranked
            if entry.compute
        }
        entries = [resident[entry] for entry in self.entries if entry in resident]
        baseline = resident.get(self.baseline, self.baseline) if self.baseline else None
        return Standings(self.run, self.case, entries, by_speed(entries), [], baseline)

    def rank(self, entry: Entry) -> int | None:
        if entry not in self.ranked:
            return None
        return ranks([other.total for other in self.ranked])[self.ranked.index(entry)]

    def tied_with(self, entry: Entry) -> list[Entry]:
        if entry not in self.ranked:
            return []
        return [e for e in self.ranked if e is not entry and tied(e.total, entry.total)]

    def rank_text(self, entry: Entry) -> str:
        rank = self.rank(entry)
        return "" if rank is None else f"{rank}{'=' if self.tied_with(entry) else ''}"

    def ties(self) -> list[list[Entry]]:
        """Groups in which every pair is tied. Ties do not chain, so groups may overlap."""
        groups: list[list[Entry]] = []
        for a, b in combinations(self.ranked, 2):
            if not tied(a.total, b.total) or any(a in group and b in group for group in groups):
                continue
            group = [a, b]
            for other in self.ranked:
                if other not in group and all(tied(other.total, e.total) for e in group):
                    group.append(other)
            groups.append(by_speed(group))
        return groups

    def speedup(self, entry: Entry) -> float | None:
        if self.baseline is None or not entry.timed:
            return None
        return self.baseline.total.median_s / entry.total.median_s

    def speedup_extrapolated(self, entry: Entry) -> bool:
        """A ratio is an estimate if either of its times is, unless they are the same time."""
        if self.baseline is None or entry is self.baseline:
            return False
        return entry.row.extrapolated or self.baseline.row.extrapolated

    def items_per_s(self, entry: Entry) -> float | None:
        """Of compute, with launches. Another algorithm has no rates, since its work differs."""
        if not (self.case.items_per_step and entry.row.bytes_per_s and entry.compute):
            return None
        return self.case.steps * self.case.items_per_step / entry.compute.median_s

    @property
    def effort_baseline(self) -> Entry | None:
        """The baseline, or where that is a library, the fastest CPU row that has lines."""
        on_cpu = (entry for entry in self.ranked if entry.row.device == "cpu")
        found = (self.baseline, *on_cpu) if self.baseline else ()
        return next((entry for entry in found if entry.effort and entry.sloc), None)

    def relative_effort(self, entry: Entry) -> float | None:
        base = self.effort_baseline
        return entry.sloc / base.sloc if base and entry.effort else None

    def productivity(self, entry: Entry) -> float | None:
        """Speed-up over relative effort, both against the baseline."""
        speedup, effort = self.speedup(entry), self.relative_effort(entry)
        return speedup / effort if speedup and effort else None


def standings_of(run: Run, case: CaseInfo, stale: frozenset[str] = frozenset()) -> Standings:
    rows = [row for row in run.rows if (row.workload, row.case) == (case.workload, case.name)]
    drift = drift_of(rows)
    entries = [_entry(run, row, rows, stale, drift) for row in rows]
    ranked = by_speed([e for e in entries if e.timed and not (e.peer or e.other_algorithm)])
    peers = by_speed([entry for entry in entries if entry.timed and entry.peer])
    return Standings(run, case, entries, ranked, peers, _baseline(ranked + peers))


def _baseline(timed: Sequence[Entry]) -> Entry | None:
    """The row that was named, or the fastest right one on the CPU with the same algorithm."""
    if named := [entry for entry in timed if entry.row.is_baseline]:
        return named[0]
    fit = [
        entry
        for entry in timed
        if entry.row.device == "cpu"
        and not (entry.other_algorithm or entry.row.extrapolation_in_doubt)
        and not entry.row.failed_check
    ]
    return next(iter(by_speed(fit)), None)


def all_standings(run: Run, stale: frozenset[str] = frozenset()) -> list[Standings]:
    return [standings_of(run, case, stale) for case in run.cases]


def _entry(run: Run, row: Row, rows: Sequence[Row], stale: frozenset[str], drift: float) -> Entry:
    backend = run.backends.get(row.backend)
    implementation = run.implementations.get(row.source or "")
    fallback_title = row.variant if row.backend == PEER else row.backend
    # The key tells even when the run left the simple row out.
    simple_sources = {f"{row.workload}/{row.backend}_simple"} | {
        other.source for other in rows if other.level == "simple" and other.source
    }
    files = row.files or (implementation.files if implementation else ())
    forced = implementation.forced_difference if implementation else "", row.forced_difference
    return Entry(
        row=row,
        title=backend.title if backend and row.backend != PEER else fallback_title,
        colour=backend.colour if backend and row.backend != PEER else PEER_COLOUR,
        effort=row.effort or (implementation.effort if implementation else None),
        same_as_simple=row.level == "tuned" and row.source in simple_sources,
        stale=row.source in stale,
        other_algorithm=implementation.other_algorithm if implementation else row.other_algorithm,
        forced_difference="; ".join(filter(None, forced)),
        intrinsics=has_intrinsics(run, files),
        function=run.over is not None,
        drift=drift,
    )


def has_intrinsics(run: Run, files: Sequence[str]) -> bool:
    return any(uses_intrinsics(file, run.sources.get(file, "")) for file in files)
