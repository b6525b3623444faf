"""The runs of one report: which may be set side by side, and what to call each."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ...record.schema import CaseInfo, Machine, Run
from ..wording import counted, listed
from .standings import Standings, all_standings

_MOST_NAMED = 10

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def hardware(machine: Machine) -> str:
    cpu = f"{machine.cpu.name} ({counted(machine.cpu.cores, 'core')})"
    return f"{machine.gpu.name} with {cpu}" if machine.gpu else cpu


def machine_of(run: Run) -> tuple[str, str]:
    """A record names no host, so machines with the same parts and system count as one."""
    return hardware(run.machine), run.machine.system


def problem_of(case: CaseInfo) -> Hashable:
    """Equal for two cases that are the same work on the same input."""
    params = tuple(sorted(case.params.items()))
    return case.workload, case.name, case.input_sha256, case.shape, params


def _is_study(run: Run) -> bool:
    """Whether the run is a study, such as a sweep, whose rows must not replace a benchmark's."""
    cut_up = any(row.streaming or row.distribution for row in run.rows)
    return bool(run.sweep or run.searches or cut_up)


@dataclass(frozen=True)
class Cohort:
    """Benchmark runs on one machine, at one size and with one number of threads."""

    runs: list[Run]
    cases: list[Standings]  # Each problem once, with all of its rows from one run.
    repeats: list[tuple[Standings, Standings]]  # One left out, and the one that stands for it.

    @property
    def workloads(self) -> dict[str, list[Standings]]:
        return grouped(self.cases, lambda standings: standings.case.workload)

    @property
    def setting(self) -> str:
        policy = self.runs[0].policy
        threads = counted(policy.threads, "thread")
        return f"{hardware(self.runs[0].machine)}, size {policy.size}, {threads}"


class Collection:
    def __init__(self, runs: Sequence[Run], stale: frozenset[str] = frozenset()) -> None:
        self.runs = runs
        self.machines = list(grouped(runs, machine_of).values())
        self.cases = [standings for run in runs for standings in all_standings(run, stale)]
        benchmarks = (run for run in runs if not _is_study(run))
        alike = grouped(benchmarks, lambda r: (machine_of(r), r.policy.size, r.policy.threads))
        self.cohorts = [self._cohort(group) for group in alike.values()]

    def cases_of(self, run: Run) -> list[Standings]:
        return [standings for standings in self.cases if standings.run is run]

    def number(self, run: Run) -> int:
        return next(number for number, other in enumerate(self.runs, 1) if other is run)

    def name(self, standings: Standings) -> str:
        """Of a case, in a list of several runs' cases."""
        case = standings.case
        alike = sum(
            (s.case.workload, s.case.name) == (case.workload, case.name) for s in self.cases
        )
        name = f"{case.workload} {case.name}"
        return f"{name} (run {self.number(standings.run)})" if alike > 1 else name

    def names(self, cases: Iterable[Standings]) -> str:
        """Of several cases, briefly: "kmeans (photo, plane) and vecadd large"."""
        workloads = {
            workload: list(dict.fromkeys(self.name(s).removeprefix(f"{workload} ") for s in own))
            for workload, own in grouped(cases, lambda standings: standings.case.workload).items()
        }
        if (count := sum(map(len, workloads.values()))) > _MOST_NAMED:
            return f"{count} cases of {listed(workloads)}"
        return listed(
            f"{workload} ({', '.join(names)})" if names[1:] else f"{workload} {names[0]}"
            for workload, names in workloads.items()
        )

    def _cohort(self, runs: list[Run]) -> Cohort:
        cases = (standings for run in runs for standings in self.cases_of(run))
        kept, repeats = [], []
        for same in grouped(cases, lambda standings: problem_of(standings.case)).values():
            # By rows tried, not by outcome or speed, which would choose the flattering run.
            chosen = max(same, key=lambda s: (len(s.principals), s.run.started))
            kept.append(chosen)
            repeats += [(other, chosen) for other in same if other is not chosen]
        return Cohort(runs, kept, repeats)
