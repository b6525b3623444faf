"""Finding the runs that advice rests on: the user's own if there are any, or else recorded ones."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...model.backend_catalogue import find_backends
from ...model.catalogue import is_built_in
from ...model.workload import Workload
from ...record.schema import CaseInfo, Machine, Run
from ...record.store import load_run, records_under
from ...report.analysis.advice.answer import Evidence, same_cpu, times_hold_here
from ...report.analysis.advice.estimate import Observation, cases_of, observations
from ...report.analysis.advice.portability import Portability, rows_elsewhere
from ...report.analysis.collection import hardware
from ...system.errors import InputError
from ...system.places import RECORDED
from ..folders import RESULTS
from ..provenance import stale_sources
from .advice_examples import Example, by_workload

_ARCHES = {"CPU": "cpu", "Vulkan": "vulkan"}


@dataclass(frozen=True)
class Sources:
    own: Sequence[Run]
    recorded: Sequence[Run]
    where: str  # For an error.

    @classmethod
    def open(cls, given: Sequence[Path], say: Callable[[str], None]) -> "Sources":
        if given:
            return cls([load_run(path) for path in given], (), "the runs given")
        own, recorded = (list(_runs_under(folder, say)) for folder in (RESULTS, RECORDED))
        return cls(own, recorded, f"{RESULTS}/ or the recorded runs")

    def evidence(
        self, examples: list[Example], here: Machine, recorded_only: bool, portable: bool
    ) -> tuple[Example, Evidence]:
        """One run, so that no ratio spans two, of the closest workload that has any."""
        for group in by_workload(examples):
            workload, usable = group[0].workload, []
            for run, local in self._runs_of(workload, recorded_only):
                for place, example in enumerate(group):
                    cases = _cases_of(run, example)
                    merit = _merit(run, workload, cases, place, here, local, portable)
                    usable += [(merit, example, run, cases, local)] if merit else []
            if usable:
                _, example, run, cases, local = max(usable, key=lambda one: one[0])
                alike = (one[2] for one in usable if one[1] is example and one[4] == local)
                stale, plain = stale_sources(run, workload), _plain_rows(run, example, alike)
                name, dtype = example.case.name, example.dtype
                return example, Evidence(run, name, dtype, cases, local, stale, plain)
        closest = examples[0]
        typed = f" in {closest.dtype}" if closest.dtype else ""
        raise InputError(
            f"no timed row of {closest.workload.name} {closest.case.name}{typed} is in "
            f"{'the recorded runs' if recorded_only else self.where}; measure it with: "
            f"{closest.measure_command}"
        )

    def portability(self, example: Example, evidence: Run, here: Machine) -> Portability:
        """Every run counts here: a user's CPU row can vouch for a recorded GPU row."""
        workload, backends = example.workload, find_backends()
        runs = [run for run, _ in self._runs_of(workload, False) if _cases_of(run, example)]
        with_stale = [(run, stale_sources(run, workload)) for run in runs]
        rows = rows_elsewhere(evidence, workload.name, example.recorded_name, with_stale)
        on_cpu = [name for name, backend in backends.items() if backend.runs_on_cpu]
        sources = [one for one in workload.implementations(on_cpu) if not one.gpu_only]
        candidates = {
            "CPU": {one.key for one in sources}
            | {peer.name for peer in workload.peers() if not peer.gpu_only},
            "Vulkan": {one.key for one in sources if "vulkan" in backends[one.backend].arches},
        }
        commands = {
            place: f"crosskernel run {example.arguments} --backend={','.join(on_cpu)}"
            + "".join(f" --{name}-arch={arch}" for name in on_cpu if arch in backends[name].arches)
            for place, arch in _ARCHES.items()
        }
        if here.has_cuda:  # Libraries take the GPU if they can see it.
            commands["CPU"] = f"CUDA_VISIBLE_DEVICES=-1 {commands['CPU']}"
        return Portability(rows, candidates, commands)

    def _runs_of(self, workload: Workload, recorded_only: bool) -> list[tuple[Run, bool]]:
        """Each with whether it is the user's own. Those come first, the newest first."""
        own = () if recorded_only else sorted(self.own, key=lambda run: run.started, reverse=True)
        recorded = self.recorded if is_built_in(workload) else ()
        return [(run, True) for run in own] + [(run, False) for run in recorded]


def _cases_of(run: Run, example: Example) -> list[CaseInfo]:
    found = cases_of(run, example.workload.name, example.recorded_name)
    return [case for case in found if not example.workload.dtypes or case.dtype == example.dtype]


def _plain_rows(evidence: Run, example: Example, runs: Iterable[Run]) -> list[Observation]:
    """The current rows of the fullest run that is not a sweep, on a sweep's own hardware."""
    found = []
    for run in runs if evidence.sweep else ():
        if not run.sweep and hardware(run.machine) == hardware(evidence.machine):
            stale = stale_sources(run, example.workload)
            rows = (series[-1] for series in observations(run, _cases_of(run, example)))
            found.append([seen for seen in rows if seen.entry.row.source not in stale])
    return max(found, key=len, default=[])


def _merit(
    run: Run,
    workload: Workload,
    cases: Sequence[CaseInfo],
    place: int,
    here: Machine,
    local: bool,
    portable: bool,
) -> tuple[object, ...]:
    """The greater is the better evidence. Empty if the run has no row of ours to advise."""
    rows = [s[0].entry.row for s in observations(run, cases) if not s[0].entry.peer]
    if not rows:
        return ()
    # A run that was made to try the CPU or Vulkan must not displace the one that times the GPU.
    timed_gpu = any(row.device == "gpu" and not (row.api and here.has_cuda) for row in rows)
    timed_cuda = any(row.device == "gpu" and not row.api for row in rows)
    if not (local or timed_cuda):  # It was recorded only to show what is portable.
        return ()
    complete = not local or timed_gpu or not (here.has_cuda or portable)
    is_here = same_cpu(run.machine, here) and times_hold_here(run.machine, here)
    current = local or not stale_sources(run, workload)
    return complete, local, current, is_here, len(cases) > 1, -place, len(rows), run.started


def _runs_under(folder: Path, say: Callable[[str], None]) -> Iterator[Run]:
    for path in records_under(folder):
        try:
            yield load_run(path)
        except InputError as error:
            say(f"left out: {error}")
