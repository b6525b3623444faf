"""Which cases a report shows in detail, in what order, and where each was measured."""

from collections.abc import Sequence

from msgspec.structs import replace

from ...record.schema import Run
from .collection import Collection, grouped, machine_of
from .recorded import Recorded
from .standings import Standings

EVERY_CASE = "all"


class Selection:
    """`names` chooses cases. A workload that has none of them shows its first, or all if `full`."""

    def __init__(
        self,
        runs: Sequence[Run],
        recorded: Sequence[Recorded] = (),
        names: Sequence[str] = (),
        full: bool = False,
    ) -> None:
        self.full = full
        self.own = Collection(runs)
        plain = [run for run in runs if not (run.sweep or run.searches) and run.over is None]
        stale = frozenset(key for other in recorded for key in other.stale)
        beside = (_beside(other, plain, names) for other in recorded)
        self.recorded = Collection([run for run in beside if run.cases], stale)

        cohorts = self.recorded.cohorts + self.own.cohorts
        alike = [[s for s in cohort.cases if s.run.over is None] for cohort in cohorts]
        pooled = [run for cohort in self.own.cohorts for run in cohort.runs]
        alike += [self.own.cases_of(run) for run in plain if not any(run is r for r in pooled)]
        if full:
            alike += [[repeat] for cohort in cohorts for repeat, _ in cohort.repeats]
        # Each holds cases whose times may be set side by side. Those with a GPU lead.
        self.groups = sorted(filter(None, alike), key=lambda cases: not cases[0].run.machine.gpu)

        self.shown: list[Standings] = []
        self.leads: dict[str, Standings] = {}  # By workload: the case that the answer is about.
        for cases in self.groups:
            for workload, own in grouped(cases, lambda s: s.case.workload).items():
                first = self._first(own, self.leads.get(workload))
                chosen = [s for s in own if s.case.name in names or EVERY_CASE in names]
                chosen = chosen or (own if full else [first])
                self.shown += chosen
                self.leads.setdefault(workload, first if first in chosen else chosen[0])
        self.others = [s for cases in self.groups for s in cases if s not in self.shown]

    @staticmethod
    def _first(cases: Sequence[Standings], lead: Standings | None) -> Standings:
        """The case that is shown already from another machine, or else the first with a time."""
        return min(cases, key=lambda s: (not s.ranked, not lead or s.case.name != lead.case.name))

    def is_recorded(self, run: Run) -> bool:
        return any(run is other for other in self.recorded.runs)

    def origin_of(self, cases: Sequence[Standings]) -> str:
        """Of cases from one machine, whose run is named only if they share it."""
        run = cases[0].run
        return self.origin(run, numbered=all(standings.run is run for standings in cases))

    def origin(self, run: Run, numbered: bool = True) -> str:
        """What tells its figures from another run's. Empty if nothing could confuse them."""
        device = (run.machine.gpu or run.machine.cpu).name
        if self.is_recorded(run):
            return f"recorded on {device}"
        parts = []
        if len(self.own.machines) > 1:
            parts.append(f"measured on {device}")
        elif self.recorded.runs:
            parts.append(f"measured on {device if run.machine.gpu else 'the CPU'}")
        names = {(case.workload, case.name) for case in run.cases}
        if numbered and any(
            other is not run
            and not other.searches
            and machine_of(other) == machine_of(run)
            and names & {(case.workload, case.name) for case in other.cases}
            for other in self.own.runs
        ):
            parts.append(f"run {self.own.number(run)}")
        return ", ".join(parts)


def _beside(recorded: Recorded, runs: Sequence[Run], names: Sequence[str]) -> Run:
    """The recorded run, with only the cases that are named or that go with these runs."""
    wanted = [s.case for run in runs for s in recorded.standings_beside(run)]
    named = (case for case in recorded.run.cases if case.name in names or EVERY_CASE in names)
    wanted += named if wanted else ()
    return replace(recorded.run, cases=[case for case in recorded.run.cases if case in wanted])
