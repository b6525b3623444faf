"""Tying rows to their sources: what goes into a record, and what has changed since one."""

from collections.abc import Iterable

from ..backends import find_backends
from ..core.backend import Backend
from ..core.effort import count_sloc, measure_effort
from ..core.implementation import Implementation
from ..core.places import RECORDED, WORKLOADS
from ..core.record import BackendInfo, ImplementationInfo, Run
from ..core.store import RECORD_NAME, load_run
from ..core.workload import Workload
from ..reports import Recorded


def describe_backend(backend: Backend, versions: dict[str, str]) -> BackendInfo:
    return BackendInfo(
        name=backend.name,
        title=backend.title,
        colour=backend.colour,
        baseline=backend.baseline,
        transfer_sloc=sum(
            count_sloc(path.name, path.read_text(encoding="utf-8"))
            for path in backend.transfer_files
        ),
        versions=versions,
        caveats=backend.caveats,
    )


def describe_implementation(implementation: Implementation) -> ImplementationInfo:
    backend, sources = find_backends()[implementation.backend], implementation.sources()
    return ImplementationInfo(
        about=implementation.about,
        files=tuple(sources),
        sha256=implementation.sha256(),
        effort=measure_effort(sources, backend.kernel_marks, backend.concepts),
        other_algorithm=implementation.other_algorithm,
        forced_difference=implementation.forced_difference,
    )


def recorded_runs(workloads: Iterable[Workload]) -> list[Recorded]:
    """The GPU runs that ship with the built-in workloads."""
    found = []
    for workload in workloads:
        path = RECORDED / workload.name / RECORD_NAME
        if workload.folder.parent == WORKLOADS and path.is_file():
            run = load_run(path)
            found.append(Recorded(run, stale_sources(run, workload)))
    return found


def stale_sources(run: Run, workload: Workload) -> frozenset[str]:
    today = {one.key: one.sha256() for one in workload.implementations(find_backends())}
    return frozenset(
        key for key, was in run.implementations.items() if today.get(key) != was.sha256
    )
