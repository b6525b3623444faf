"""A sweep's rows, sorted into a curve for each implementation."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from ....record.schema import Row, Run, Setting, Sweep, Timing
from ...document import Finding
from ...wording import counted, figure, listed, times
from ..collection import grouped
from ..standings import Entry, Standings, standings_of

RowKey = tuple[str, str]  # Backend and variant.
CAUTION = "Caution"


@dataclass(frozen=True)
class Sample:
    value: Setting
    standings: Standings  # Of its point.
    entry: Entry

    @property
    def number(self) -> float:
        return float(str(self.value))


@dataclass(frozen=True)
class Curve:
    key: RowKey
    samples: list[Sample]  # Those that were timed, in the points' order. Never empty.

    @property
    def entry(self) -> Entry:
        return self.samples[-1].entry

    @property
    def label(self) -> str:
        return f"{self.entry.name} ({str(self.entry.row.device).upper()})"

    def at(self, value: Setting) -> Sample | None:
        return next((sample for sample in self.samples if sample.value == value), None)


@dataclass(frozen=True)
class Curves:
    run: Run
    sweep: Sweep
    points: dict[Setting, Standings]  # Those that were reached.
    all: list[Curve]

    @cached_property
    def whole(self) -> list[Setting]:
        """The points at which every row ran, unlike those that only narrow a crossover."""
        keys = {curve.key for curve in self.all}
        return [
            value
            for value, point in self.points.items()
            if keys <= {(entry.row.backend, entry.row.variant) for entry in point.entries}
        ]

    @cached_property
    def baseline(self) -> Curve | None:
        """Each point's own. Over threads, it is the one row that is fastest on the most."""
        samples = [Sample(v, p, p.baseline) for v, p in self.points.items() if p.baseline]
        if not samples:
            return None
        last = next(c for c in self.all if any(s.entry is samples[-1].entry for s in c.samples))
        one_row = self.sweep.over == "threads" or len({s.entry.name for s in samples}) == 1
        return last if one_row else Curve(last.key, samples)

    @property
    def baseline_name(self) -> str:
        samples = self.baseline.samples if self.baseline else []
        first, *others = dict.fromkeys(sample.entry.name for sample in samples)
        return "the fastest CPU row" if others else first

    @property
    def rivals(self) -> list[Curve]:
        """Those that could overtake the baseline: our rows on the GPU."""
        return [c for c in self.all if c.entry.row.device == "gpu" and not c.entry.peer]

    @property
    def timed_rows(self) -> list[Row]:
        return [sample.entry.row for curve in self.all for sample in curve.samples]

    @property
    def held(self) -> dict[str, Setting]:
        """What a slice of a grid holds fixed."""
        return self.sweep.points[0].held if self.sweep.points else {}

    @property
    def where(self) -> str:
        return ", ".join(f"{key} = {shown(value)}" for key, value in self.held.items())

    @property
    def subject(self) -> str:
        workload = self.run.workloads.get(self.sweep.workload)
        return f"{workload.title if workload else self.sweep.workload}: {self.sweep.case}"

    @property
    def title(self) -> str:
        return f"{self.subject} over {self.sweep.over}" + f", at {self.where}" * bool(self.held)

    def brief(self, value: Setting) -> str:
        """A size is rounded, unless two points would then read alike."""
        distinct = len(set(map(short, self.points))) == len(self.points)
        return short(value) if self.sweep.is_size and distinct else shown(value)

    def place(self, value: Setting) -> str:
        return f"{self.sweep.over} = {shown(value)}"

    def unreached(self) -> list[Finding]:
        if missing := [p.value for p in self.sweep.points if p.value not in self.points]:
            text = f"The sweep ended before {self.sweep.over} = {listed(map(shown, missing))}."
            return [Finding("Interrupted", text, alert=True)]
        return []

    def gaps(self) -> list[Finding]:
        """What the curves lack, which the findings must open with."""
        found = []
        timed = {curve.key for curve in self.all}
        entries = (entry for point in self.points.values() for entry in point.untimed)
        if never := {e.name: e for e in entries if (e.row.backend, e.row.variant) not in timed}:
            names = listed(f"{name} ({entry.row.outcome})" for name, entry in never.items())
            where = "" if self.run.machine.gpu else "This machine has no NVIDIA GPU. "
            found.append(Finding("Not timed", f"{where}{names}.", alert=True))
        if self.rivals and all(point.lacks_compiled_baseline for point in self.points.values()):
            text = "No compiled CPU row ran, such as OpenMP's, so a GPU seems to win too early."
            found.append(Finding("The baseline", text))
        if warnings := Counter(w for row in self.timed_rows for w in row.warnings):
            said = (f"In {counted(count, 'row')}, {text}." for text, count in warnings.items())
            found.append(Finding(CAUTION, f"{' '.join(said)} See results.csv.", alert=True))
        return found


def slices_of(run: Run) -> list[Curves]:
    """A grid's slices. A sweep over one setting is a single slice."""
    sweep = run.sweep
    assert sweep is not None
    is_size = sweep.is_size or sweep.slices_are_sizes
    slices = grouped(sweep.points, lambda point: tuple(point.held.items())).values()
    return [curves_of(run, replace(sweep, points=tuple(own), is_size=is_size)) for own in slices]


def curves_of(run: Run, sweep: Sweep | None = None) -> Curves:
    """The curves of a sweep over one setting, which by default is the run's own."""
    sweep = sweep or run.sweep
    assert sweep is not None
    cases = {case.name: case for case in run.cases}
    points = {p.value: standings_of(run, cases[p.case]) for p in sweep.points if p.case in cases}
    samples: dict[RowKey, list[Sample]] = {(row.backend, row.variant): [] for row in run.rows}
    for value, standings in points.items():
        for entry in standings.entries:
            if entry.timed:
                samples[entry.row.backend, entry.row.variant].append(
                    Sample(value, standings, entry)
                )
    return Curves(run, sweep, points, [Curve(k, own) for k, own in samples.items() if own])


def shown(value: Setting) -> str:
    return f"{value:,}" if isinstance(value, int) and not isinstance(value, bool) else str(value)


def short(value: Setting) -> str:
    """A large count to three digits: 16.8M."""
    if isinstance(value, int) and value >= 10**4:
        rounded = float(f"{value:.3g}")
        for scale, suffix in ((10**12, "T"), (10**9, "G"), (10**6, "M"), (10**3, "k")):
            if rounded >= scale:
                return f"{rounded / scale:g}{suffix}"
    return shown(value)


def ratio_with_interval(slow: Timing, fast: Timing) -> str:
    """The interval is the widest that the two medians' own allow."""
    low, high = slow.low_s / fast.high_s, slow.high_s / fast.low_s
    return f"{times(slow.median_s / fast.median_s)} ({figure(low)} to {figure(high)})"
