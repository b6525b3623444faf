"""Where one backend's tuned compute is far behind another's, and why."""

from collections.abc import Iterator
from typing import NamedTuple

from crosskernel.report.analysis.standings import Standings, all_standings, compute_of
from crosskernel.report.wording import times

from .recorded import GPU_BACKENDS, case_label, runs, settings, table, tuned_of

WIDE = 2
UNEXPLAINED = "**Not explained**"


class Gap(NamedTuple):
    case: str  # Such as "kmeans photo".
    backend: str
    compute: float  # Times that of the backend with the least.
    kernels: float | None  # Kernel-only time, over the same backend's.

    @property
    def cause(self) -> str:
        if self.kernels is not None and self.kernels <= WIDE:
            return "Launching"
        named: dict[str, str] = settings()["gaps"].get(self.case, {})
        return named.get(self.backend, UNEXPLAINED)


def gaps() -> list[Gap]:
    return [gap for run in runs().values() for case in all_standings(run) for gap in _gaps_in(case)]


def _gaps_in(standings: Standings) -> Iterator[Gap]:
    entries = [e for backend in GPU_BACKENDS if (e := tuned_of(standings, backend))]
    if not entries:
        return
    best = min(entries, key=lambda one: compute_of(one).median_s)
    for entry in entries:
        if (behind := compute_of(entry).median_s / compute_of(best).median_s) > WIDE:
            own_s, best_s = entry.row.kernel_s, best.row.kernel_s
            yield Gap(
                f"{standings.case.workload} {standings.case.name}",
                entry.row.backend,
                behind,
                own_s / best_s if own_s and best_s else None,
            )


def gaps_table() -> str:
    lines = [
        [
            case_label(gap.case),
            GPU_BACKENDS[gap.backend],
            gap.cause,
            times(gap.compute),
            times(gap.kernels) if gap.kernels else "–",
        ]
        for gap in gaps()
    ]
    return table(["Case", "Behind", "Cause", "Compute", "Kernels alone"], lines, words=3)
