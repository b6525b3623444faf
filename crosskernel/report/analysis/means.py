"""Geometric means over workloads, each of which weighs the same however many cases it has.

A ratio of geometric means is the geometric mean of the ratios. So the mean of a row's times can
stand in for a time, and be ranked, tied and divided by the code that does so for one case.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import geometric_mean

from msgspec.structs import replace

from ...record.schema import Timing
from .collection import Cohort, Collection, grouped
from .standings import Clock, Entry, Standings, by_speed, compute_of, total_of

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


def shared_by(keys: Sequence[Contender], cases: Sequence[Standings]) -> list[Standings]:
    return [standings for standings in cases if set(keys) <= set(field(standings))]


def mean_of(key: Contender, cases: Sequence[Standings], figure: Callable[[Entry], float]) -> float:
    workloads = grouped(cases, lambda standings: standings.case.workload).values()
    return geometric_mean(
        geometric_mean(figure(field(standings)[key]) for standings in own) for own in workloads
    )


def mean_standings(
    keys: Sequence[Contender], cases: Sequence[Standings], reference: Contender
) -> Standings:
    """Every case must have every contender. The times mean nothing but in ratios."""
    means = {key: _mean_entry(key, cases) for key in keys}
    entries = list(means.values())
    return Standings(cases[0].run, cases[0].case, entries, by_speed(entries), [], means[reference])


class Pool:
    """A cohort's cases, and those of them in which every contender was timed."""

    def __init__(self, cohort: Cohort, collection: Collection) -> None:
        self.cohort = cohort
        self.collection = collection
        self.contenders = contenders(cohort.cases)
        self.keys = list(self.contenders)
        self.shared = shared_by(self.keys, cohort.cases)
        self.workloads = grouped(self.shared, lambda standings: standings.case.workload)

    @property
    def reference(self) -> Contender:
        """The CPU row of ours that is the fastest most often; without one, the last row."""
        fastest = (s.effort_baseline for s in self.cohort.cases)
        counts = Counter(contender(entry) for entry in fastest if entry)
        return max(reversed(self.keys), key=counts.__getitem__)

    def means(self, cases: Sequence[Standings]) -> Standings:
        return mean_standings(self.keys, cases, self.reference)

    def lines(self, entry: Entry) -> float:
        return mean_of(contender(entry), self.shared, lambda each: each.sloc)


def _mean_entry(key: Contender, cases: Sequence[Standings]) -> Entry:
    entries = [field(standings)[key] for standings in cases]
    first = entries[0]

    def timing(clock: Clock) -> Timing:
        # Every case at the same end of its interval at once, which errs towards a tie.
        return Timing(
            mean_of(key, cases, lambda entry: clock(entry).median_s),
            mean_of(key, cases, lambda entry: clock(entry).low_s),
            mean_of(key, cases, lambda entry: clock(entry).high_s),
            (),
        )

    row = replace(
        first.row,
        variant=key[1],
        level="tuned" if key[1] == "tuned" else "simple",
        total=timing(total_of),
        compute=timing(compute_of) if all(entry.compute for entry in entries) else None,
        phases=None,
        fraction=min(entry.row.fraction for entry in entries),
        memory=first.row.memory if len({entry.row.memory for entry in entries}) == 1 else None,
        threads=first.row.threads if len({entry.row.threads for entry in entries}) == 1 else None,
    )
    effort = None
    if first.effort and all(entry.effort and entry.sloc for entry in entries):
        lines = round(mean_of(key, cases, lambda entry: entry.sloc))
        effort = replace(first.effort, kernel_sloc=lines, host_sloc=0)
    intrinsics = any(entry.intrinsics for entry in entries)
    return Entry(
        row,
        first.title,
        first.colour,
        effort,
        same_as_simple=False,
        stale=False,
        intrinsics=intrinsics,
    )
