"""Geometric means over workloads, each of which weighs the same however many cases it has.

A ratio of geometric means is the geometric mean of the ratios. So the mean of a row's times can
stand in for a time, and be ranked, tied and divided by the code that does so for one case.
"""

import dataclasses
from collections import Counter
from collections.abc import Callable, Sequence
from statistics import geometric_mean

from msgspec.structs import replace

from ...record.schema import PEER, Timing
from .collection import Cohort, Collection, grouped
from .standings import Entry, Standings, by_speed

Contender = tuple[str, str, str | None]  # Backend, variant and device.


def contender(entry: Entry) -> Contender:
    return entry.row.backend, entry.row.variant, entry.row.device


def field(standings: Standings) -> dict[Contender, Entry]:
    """A case's simple and tuned rows that have a rank, with simple in place of a missing tuned."""
    stand_ins = {(e.row.backend, "tuned", e.row.device): e for e in standings.stand_ins}
    return {contender(e): e for e in standings.principals if e in standings.ranked} | stand_ins


def contenders(cases: Sequence[Standings]) -> dict[Contender, Entry]:
    """All that were timed in any of the cases, by backend, each with a row to name it by."""
    found = {contender(entry): entry for standings in cases for entry in field(standings).values()}
    backends = list(dict.fromkeys(backend for backend, _, _ in found))
    return dict(sorted(found.items(), key=lambda item: (backends.index(item[0][0]), item[0][1])))


def mean_case(cases: Sequence[Standings]) -> Standings:
    """The rows that every case has, and their baselines. The times mean nothing but in ratios."""
    fields = [field(standings) for standings in cases]
    entries = [
        _mean_entry([found[key] for found in fields], key[1])
        for key in contenders(cases)
        if all(key in found for found in fields)
    ]
    baselines = [standings.baseline for standings in cases if standings.baseline]
    baseline = None
    if len(baselines) == len(cases):
        baseline = _mean_entry(baselines, baselines[0].row.variant)
        if len({entry.name for entry in baselines}) > 1:
            row = replace(baseline.row, backend=PEER)
            baseline = dataclasses.replace(baseline, row=row, title="the fastest CPU code")
        baseline = next((entry for entry in entries if entry.name == baseline.name), baseline)
    return Standings(cases[0].run, cases[0].case, entries, by_speed(entries), [], baseline)


class Pool:
    """A cohort's cases, and those of them in which every contender was timed."""

    def __init__(self, cohort: Cohort, collection: Collection) -> None:
        self.cohort = cohort
        self.collection = collection
        self.contenders = contenders(cohort.cases)
        self.keys = list(self.contenders)
        self.shared = [s for s in cohort.cases if set(self.keys) <= set(field(s))]

    @property
    def reference(self) -> Contender:
        """The CPU row of ours that is the fastest most often; without one, the last row."""
        fastest = (s.effort_baseline for s in self.cohort.cases)
        counts = Counter(contender(entry) for entry in fastest if entry)
        return max(reversed(self.keys), key=counts.__getitem__)

    @property
    def means(self) -> Standings:
        return mean_case(self.shared)


def _mean_entry(entries: Sequence[Entry], variant: str) -> Entry:
    workloads = grouped(entries, lambda entry: entry.row.workload).values()
    first = entries[0]

    def mean(figure: Callable[[Entry], float]) -> float:
        return geometric_mean(geometric_mean(map(figure, own)) for own in workloads)

    # Every case at the same end of its interval at once, which errs towards a tie.
    total = Timing(
        mean(lambda entry: entry.total.median_s),
        mean(lambda entry: entry.total.low_s),
        mean(lambda entry: entry.total.high_s),
        (),
    )
    row = replace(
        first.row,
        variant=variant,
        level="tuned" if variant == "tuned" else "simple",
        total=total,
        compute=None,
        fraction=min(entry.row.fraction for entry in entries),
        memory=None,
    )
    effort = None
    if first.effort and all(entry.effort and entry.sloc for entry in entries):
        effort = replace(first.effort, kernel_sloc=round(mean(lambda e: e.sloc)), host_sloc=0)
    intrinsics = any(entry.intrinsics for entry in entries)
    return dataclasses.replace(first, row=row, effort=effort, intrinsics=intrinsics)
