"""CUDA's speed-up over OpenMP as published in 2008, beside the recorded one."""

from collections.abc import Iterator
from typing import Any

from crosskernel.record.statistics import tied
from crosskernel.report.analysis.studies.series import curves_of
from crosskernel.report.wording import times

from .recorded import NONE_YET, case_label, settings, studies, table

_HEADINGS = (
    *("Case", "Size in 2008", "Size now", "2008: one thread", "Four"),
    *("Now: one thread", "Four", "All", "All, with transfers"),
)


def since_2008() -> str:
    lines = [
        [case_label(then["case"]), then["size"], now[0], then["one"], then["four"], *now[1:]]
        for then in settings()["published"]
        if (now := _now(then))
    ]
    return table(_HEADINGS, lines, words=3) if lines else NONE_YET


def unmeasured() -> Iterator[str]:
    for then in settings()["published"]:
        if not _now(then):
            yield f"{then['case']}: no whole times on one thread, four and all, to set beside 2008"


def _now(then: dict[str, Any]) -> list[str]:
    """The size and the four ratios, all from one sweep over threads. Empty if it lacks one."""
    for run in studies():
        sweep = run.sweep
        if not sweep or (f"{sweep.workload} {sweep.case}", sweep.over) != (then["case"], "threads"):
            continue
        rows = {
            (curve.key[0], sample.value): sample.entry.row
            for curve in curves_of(run).all
            for sample in curve.samples
            if curve.key[1] == "tuned" and not sample.entry.row.extrapolated
        }
        gpu = next((row for (backend, _), row in rows.items() if backend == "cuda"), None)
        cpu = (rows.get(("openmp", threads)) for threads in (1, 4, run.machine.cpu.cores))
        totals = [row.total for row in cpu if row and row.total]
        if len(totals) == 3 and gpu and gpu.compute and gpu.total:
            pairs = [*((total, gpu.compute) for total in totals), (totals[-1], gpu.total)]
            ratios = ("a tie" if tied(a, b) else times(a.median_s / b.median_s) for a, b in pairs)
            return [run.cases[0].shape, *ratios]
    return []
