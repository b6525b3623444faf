"""Each speed target beside its recorded figure."""

from collections.abc import Iterator
from typing import Any

from crosskernel.core.record import PEER
from crosskernel.reports.standings import Entry, Standings, all_standings, compute_of
from crosskernel.reports.wording import figure, marked, percent, times

from .recorded import GPU_BACKENDS, case_label, case_named, entry_of, runs, settings, table

_MEASURES = {
    "compute": "Compute against {}",
    "total": "Total against {}",
    "upload": "Upload against {}",
    "copy": "Share of a copy's bandwidth",
    "step_ms": "Compute, ms a step",
    "rate": "Compute, G items a second",
}
_WHO = ("best", "each", *GPU_BACKENDS)


def targets_table() -> str:
    lines = [
        [*_what(target), _goal(target), _outcome(target), *_cells(target)]
        for target in settings()["targets"]
    ]
    return table(["Case", "Measure", "Target", "Met", *GPU_BACKENDS.values()], lines, words=4)


def headline_table() -> str:
    """Each workload's first target."""
    firsts: dict[str, dict[str, Any]] = {}
    for target in settings()["targets"]:
        firsts.setdefault(target["case"].split()[0], target)
    lines = [[*_what(target), *_cells(target)] for target in firsts.values()]
    return table(["Case", "Tuned variants", *GPU_BACKENDS.values()], lines, words=2)


def numpy_table() -> str:
    """k-means' one target on the CPU."""
    lines = []
    for standings in all_standings(runs()["kmeans"]):
        ours = entry_of(standings, "numpy", "tuned")
        peer = entry_of(standings, PEER, "scikit-learn")
        if ours and peer:
            ratio, rough = ours.total.median_s / peer.total.median_s, _rough(ours, peer)
            lines.append([f"`{standings.case.name}`", marked(times(ratio), rough)])
    return table(["Case", "Tuned NumPy's time over scikit-learn's"], lines)


def _what(target: dict[str, Any]) -> list[str]:
    standings = case_named(target["case"])
    measure = _MEASURES[target["measure"]].format(target.get("against"))
    if standings and standings.case.item_name:
        measure = measure.replace("items", standings.case.item_name)
    return [case_label(target["case"]), measure]


def _shown(value: float, measure: str) -> str:
    return {"copy": percent, "step_ms": figure, "rate": figure}.get(measure, times)(value)


def _goal(target: dict[str, Any]) -> str:
    sign = "≤" if target["measure"] == "step_ms" else "≥"

    def plain(value: float) -> str:
        unit = "×" if "against" in target else ""
        return percent(value) if target["measure"] == "copy" else f"{value:,g}{unit}"

    goals = (
        f"{GPU_BACKENDS.get(who, who)} {sign} {plain(target[who])}" for who in _WHO if who in target
    )
    return ", ".join(goals)


def _figures(target: dict[str, Any]) -> dict[str, tuple[float, bool]]:
    """By backend, with whether it is extrapolated."""
    standings = case_named(target["case"])
    peer = entry_of(standings, PEER, target.get("against", ""))
    entries = {backend: entry_of(standings, backend, "tuned") for backend in GPU_BACKENDS}
    if standings is None or ("against" in target and peer is None):
        return {}
    return {
        backend: (_figure(target["measure"], entry, peer, standings), _rough(entry, peer))
        for backend, entry in entries.items()
        if entry
    }


def _figure(measure: str, entry: Entry, peer: Entry | None, standings: Standings) -> float:
    def time_s(one: Entry) -> float:
        if measure == "upload":
            assert one.row.phases is not None
            return one.row.phases.upload.median_s
        return (one.total if measure == "total" else compute_of(one)).median_s

    if peer:
        return time_s(peer) / time_s(entry)
    if measure == "step_ms":
        return 1e3 * time_s(entry) / standings.case.steps
    return (
        entry.row.copy_share or 0
        if measure == "copy"
        else (standings.items_per_s(entry) or 0) / 1e9
    )


def _rough(*entries: Entry | None) -> bool:
    return any(entry and entry.row.extrapolated for entry in entries)


def _cells(target: dict[str, Any]) -> list[str]:
    found = _figures(target)
    return [
        marked(_shown(found[backend][0], target["measure"]), found[backend][1])
        if backend in found
        else "–"
        for backend in GPU_BACKENDS
    ]


def _outcome(target: dict[str, Any]) -> str:
    sign = -1 if target["measure"] == "step_ms" else 1
    merits = {backend: sign * value for backend, (value, _) in _figures(target).items()}
    if len(merits) < len(GPU_BACKENDS):
        return "not recorded"
    merits |= {"best": max(merits.values()), "each": min(merits.values())}
    missed = [who for who in _WHO if who in target and merits[who] < sign * target[who]]
    return f"**no**: {', '.join(GPU_BACKENDS.get(who, who) for who in missed)}" if missed else "yes"


def unmeasured() -> Iterator[str]:
    """The targets, and so the headline figures, that lack a row or rest on an extrapolated one."""
    for target in settings()["targets"]:
        found, name = _figures(target).values(), f"target {target['case']}, {target['measure']}"
        if len(found) < len(GPU_BACKENDS):
            yield f"{name}: not recorded"
        elif any(extrapolated for _, extrapolated in found):
            yield f"{name}: extrapolated"
