"""The headline figures, and each speed target beside its recorded figure."""

from collections.abc import Iterator
from typing import Any

from crosskernel.report.analysis.standings import Entry, Standings, compute_of
from crosskernel.report.wording import figure, percent

from .recorded import GPU_BACKENDS, case_label, case_named, settings, table, tuned_of

_MEASURES = {
    "copy": "Share of a copy's bandwidth",
    "compute_ms": "Compute, ms",
    "step_ms": "Compute, ms a step",
    "rate": "Compute, G items a second",
    "library": "Compute against the fastest right library",
}
_WHO = ("best", "each", *GPU_BACKENDS)


def targets_table() -> str:
    lines = [
        [*_what(target), _goal(target), _outcome(target), *_cells(target)]
        for target in settings()["targets"]
    ]
    return table(["Case", "Measure", "Target", "Met", *GPU_BACKENDS.values()], lines, words=4)


def headline_table() -> str:
    lines = [[*_what(headline), *_cells(headline)] for headline in settings()["headlines"]]
    return table(["Case", "Tuned variants", *GPU_BACKENDS.values()], lines, words=2)


def unmeasured() -> Iterator[str]:
    """The headline figures and targets that lack a row, or have only an extrapolated one."""
    for target in (*settings()["headlines"], *settings()["targets"]):
        if lacking := [backend for backend in GPU_BACKENDS if backend not in _figures(target)]:
            who = ", ".join(lacking)
            yield f"{target['case']}: no {target['measure']} measured whole for {who}"


def _what(target: dict[str, Any]) -> list[str]:
    standings, measure = case_named(target["case"]), _MEASURES[target["measure"]]
    if standings and standings.case.item_name:
        measure = measure.replace("items", standings.case.item_name)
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
    if standings and target["measure"] == "library" and not _library_ms(standings):
        return {}
    return {
        backend: _figure(target["measure"], entry, standings)
        for backend in GPU_BACKENDS
        if standings and (entry := tuned_of(standings, backend)) and not entry.row.extrapolated
    }


def _library_ms(standings: Standings) -> float:
    """0 unless one on the GPU passed every check, the second input too."""
    rows = (entry.row for entry in standings.entries if entry.peer)
    right = (row for row in rows if row.device == "gpu" and row.second_input)
    return min((1e3 * row.compute.median_s for row in right if row.compute), default=0)


def _figure(measure: str, entry: Entry, standings: Standings) -> float:
    compute_ms = 1e3 * compute_of(entry).median_s
    return {
        "copy": entry.row.copy_share or 0,
        "compute_ms": compute_ms,
        "step_ms": compute_ms / standings.case.steps,
        "rate": (standings.items_per_s(entry) or 0) / 1e9,
        "library": _library_ms(standings) / compute_ms,
    }[measure]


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
