"""A GPU run made elsewhere, shown beside a run that had no GPU and never compared with it."""

from dataclasses import dataclass

from ...record.schema import Run
from .collection import hardware
from .standings import Standings, standings_of


@dataclass(frozen=True)
class Recorded:
    run: Run
    stale: frozenset[str]  # Keys of `run.implementations` whose source has since changed.

    @property
    def hardware(self) -> str:
        return hardware(self.run.machine)

    def standings_beside(self, local: Run) -> list[Standings]:
        """For each local workload, the cases that both runs have, or else the first recorded."""
        wanted = {(case.workload, case.name) for case in local.cases}
        chosen = []
        for workload in dict.fromkeys([*local.workloads, *(c.workload for c in local.cases)]):
            cases = [case for case in self.run.cases if case.workload == workload]
            chosen += [case for case in cases if (workload, case.name) in wanted] or cases[:1]
        return [standings_of(self.run, case, self.stale) for case in chosen]
