"""Finding the run that advice rests on: the user's own if there is one, or else a recorded one."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ...model.backend_catalogue import find_backends
from ...model.catalogue import argument_for, built_in, find_workload, is_built_in
from ...model.settings import require_known
from ...model.workload import Workload
from ...record.schema import Machine, Run
from ...record.store import RECORD_NAME, load_run
from ...report.analysis.advice.answer import Evidence
from ...report.analysis.advice.estimate import cases_of, observations
from ...report.analysis.collection import hardware
from ...report.analysis.standings import Entry
from ...system.errors import InputError
from ...system.places import RECORDED
from ..folders import RESULTS
from ..provenance import stale_sources
from .axis import growing_extents


def find_like(like: str, case: str | None) -> tuple[Workload, list[str]]:
    """From a workload, a folder or a pattern: the workload, and the cases that may stand for it."""
    patterns = {
        pattern: (workload, name)
        for workload in map(find_workload, built_in())
        for pattern, name in workload.resembles.items()
    }
    if found := patterns.get(like.replace("-", " ")):
        workload, cases = found[0], [found[1]]
    else:
        if not Path(like).is_dir():
            require_known("workload or pattern", [like], [*built_in(), *patterns])
        workload = find_workload(like)
        by_growth = sorted(workload.cases.values(), key=lambda c: not growing_extents(workload, c))
        cases = [one.name for one in by_growth]
    require_known("case", [case] if case else [], workload.cases)
    return workload, [case] if case else cases


def measure_command(workload: Workload, case: str) -> str:
    verb = "sweep" if growing_extents(workload, workload.cases[case]) else "run"
    return f"crosskernel {verb} {argument_for(workload)} --case={case}"


def find_evidence(
    workload: Workload,
    cases: Sequence[str],
    given: Sequence[Path],
    recorded_only: bool,
    here: Machine,
    say: Callable[[str], None],
) -> Evidence:
    """Choose the one run to advise from, so that no ratio spans two runs.

    It prefers this machine's, then a sweep, then the one with most rows, then the newest.
    """
    own = [load_run(path) for path in given] if given else _runs_under(RESULTS, say)
    ships = is_built_in(workload) and not given
    sources = {
        True: () if recorded_only else own,
        False: _runs_under(RECORDED, say) if ships else (),
    }

    def merit(pair: tuple[Run, str]) -> tuple[object, ...]:
        run, case = pair
        is_here = hardware(run.machine) == hardware(here)
        is_sweep = len(cases_of(run, workload.name, case)) > 1
        return is_here, is_sweep, -cases.index(case), count_rows(run, case), run.started

    def count_rows(run: Run, case: str) -> int:
        rows = observations(run, cases_of(run, workload.name, case))
        return sum(not series[0].entry.peer for series in rows)

    for local, runs in sources.items():
        if usable := [(run, case) for run in runs for case in cases if count_rows(run, case)]:
            run, case = max(usable, key=merit)
            found = cases_of(run, workload.name, case)
            return Evidence(run, case, found, local, stale_sources(run, workload))
    where = "the runs given" if given else f"{RESULTS}/ or the recorded runs"
    raise InputError(
        f"there is no timed row of {workload.name} {cases[0]} in {where}; measure it with: "
        f"{measure_command(workload, cases[0])}"
    )


def portability(workload: Workload) -> Callable[[Entry], bool]:
    """Whether a row's source also runs at full speed where there is no GPU."""
    backends = find_backends()
    implementations = workload.implementations([b for b in backends if backends[b].runs_on_cpu])
    names = {one.key for one in implementations if not one.gpu_only}
    names |= {peer.name for peer in workload.peers() if not peer.gpu_only}
    return lambda entry: entry.row.device == "cpu" or (entry.row.source or entry.name) in names


def _runs_under(folder: Path, say: Callable[[str], None]) -> Iterator[Run]:
    for path in sorted(folder.rglob(RECORD_NAME)):
        try:
            yield load_run(path)
        except InputError as error:
            say(f"left out: {error}")
