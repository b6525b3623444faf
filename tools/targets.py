"""Each speed target beside its recorded figure."""

from collections.abc import Iterator
from typing import Any

from crosskernel.report.analysis.standings import Entry, Standings, compute_of, kernels_of
from crosskernel.report.wording import figure, percent

from .recorded import GPU_BACKENDS, best_library, case_label, case_named, settings, table, tuned_of

_MEASURES = {
    "copy": "Share of a copy's bandwidth",
    "compute_ms": "Compute, ms",
    "step_ms": "Compute, ms a step",
    "rate": "Compute, G items a second",
    "library": "Kernels alone, against the fastest right library",
}
_WHO = ("best", "each", *GPU_BACKENDS)


def targets_table() -> str:
    lines = [
        [*_what(target), _goal(target), _outcome(target), *_cells(target)]
        for target in settings()["targets"]
    ]
    return table(["Case", "Measure", "Target", "Met", *GPU_BACKENDS.values()], lines, words=4)


def unmeasured() -> Iterator[str]:
    """The targets that lack a row, or have only an extrapolated one."""
    for target in settings()["targets"]:
        if lacking := [backend for backend in GPU_BACKENDS if backend not in _figures(target)]:
            who = ", ".join(lacking)
            yield f"{target['case']}: no {target['measure']} measured whole for {who}"


def _what(target: dict[str, Any]) -> list[str]:
    standings, measure = case_named(target["case"]), _MEASURES[target["measure"]]
    if standings and standings.case.item_name:
        measure = measure.replace("items", standings.case.item_name)
    if "against" in target:
        measure = measure.replace("the fastest right library", target["against"])
    return [case_label(target["case"]), measure]


def _sign(target: dict[str, Any]) -> int:
    """Negative where less is better."""
    return -1 if target["measure"] in ("compute_ms", "step_ms") else 1


def _goal(target: dict[str, Any]) -> str:
    def plain(value: float) -> str:
        return percent(value) if target["measure"] == "copy" else f"{value:,g}"

    sign = "≥" if _sign(target) > 0 else "≤"
    return ", ".join(
        f"{GPU_BACKENDS.get(who, who)} {sign} {plain(target[who])}" for who in _WHO if who in target
    )


def _figures(target: dict[str, Any]) -> dict[str, float]:
    """By backend, of the rows that ran whole."""
    standings = case_named(target["case"])
    return {
        backend: found
        for backend in GPU_BACKENDS
        if standings and (entry := tuned_of(standings, backend)) and not entry.row.extrapolated
        if (found := _figure(target, entry, standings))
    }


def _figure(target: dict[str, Any], entry: Entry, standings: Standings) -> float | None:
    compute_ms, kernel_s = 1e3 * compute_of(entry).median_s, entry.row.kernel_s
    library = best_library(standings, kernels_of, target.get("against", ""))
    return {
        "copy": entry.row.copy_share,
        "compute_ms": compute_ms,
        "step_ms": compute_ms / standings.case.steps,
        "rate": (standings.items_per_s(entry) or 0) / 1e9,
        "library": kernels_of(library).median_s / kernel_s if library and kernel_s else None,
    }[target["measure"]]


def _cells(target: dict[str, Any]) -> list[str]:
    found, shown = _figures(target), percent if target["measure"] == "copy" else figure
    return [shown(found[backend]) if backend in found else "–" for backend in GPU_BACKENDS]


def _outcome(target: dict[str, Any]) -> str:
    sign = _sign(target)
    merits = {backend: sign * value for backend, value in _figures(target).items()}
    if len(merits) < len(GPU_BACKENDS):
        return "not recorded"
    merits |= {"best": max(merits.values()), "each": min(merits.values())}
    missed = [who for who in _WHO if who in target and merits[who] < sign * target[who]]
    return f"**no**: {', '.join(GPU_BACKENDS.get(who, who) for who in missed)}" if missed else "yes"
