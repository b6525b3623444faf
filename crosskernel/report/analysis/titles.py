"""The finding that each chart shows, in one sentence. Pure, like the verdict."""

from collections.abc import Sequence

from ..wording import counted, percent, times
from .gaps import names
from .ladders import Rung
from .standings import Standings, compute_of, leaders, total_of
from .verdict import comparison, duration, estimate, faster_peers


def phases_title(standings: Standings) -> str:
    if not standings.ranked:
        return "No row has a rank" if standings.others else "Only peers were timed"
    best = leaders(standings.ranked)
    if len(standings.ranked) == 1:
        title = f"{best[0].name} takes {duration(best[0])}"
    elif len(best) == 1:
        title = f"{best[0].name} ranks first, at {duration(best[0])}"
    else:
        who = names(best) if len(best) <= 3 else counted(len(best), "row")
        title = f"{who} tie for first{estimate(*best)}"
    if gpu := next((entry for entry in standings.ranked if entry.row.phases), None):
        shares = gpu.phase_shares
        copying = percent(shares.get("upload", 0) + shares.get("download", 0))
        whose = "its" if best == [gpu] else f"{gpu.name}'s"
        title += f"; transfers are {copying} of {whose} phases" if shares else ""
    peers = faster_peers(standings, standings.ranked, total_of)
    return f"{title}.{peers}" if peers else title


def effort_title(standings: Standings) -> str:
    frontier = standings.frontier()
    last = frontier[-1]
    shorter = [entry for entry in frontier if entry.sloc < last.sloc]
    if not shorter:
        return f"More code is no faster: no row beats {last.label}, at {last.sloc_words}"
    # Against a row on the same device if there is one, or the device would be credited to the code.
    # Of those, one that ran whole gives a figure.
    first = min(shorter, key=lambda e: (e.row.device != last.row.device, e.row.extrapolated))
    return (
        f"At {last.sloc_words}, {last.label} {comparison(last, first)} "
        f"{first.label} at {first.sloc_words}"
    )


def ladder_title(rungs: Sequence[Rung]) -> str:
    first, last = rungs[0].entry, rungs[-1].entry
    title = (
        f"{first.title}'s ladder: in compute, {last.row.variant} "
        f"{comparison(last, first, compute_of)} {first.row.variant}"
    )
    best = max(rungs, key=lambda rung: rung.gain or 1)
    if len(rungs) == 2:
        return f"{title}, with {_cost(rungs[1])}"
    if best.previous is None or best.gain is None or best.extrapolated:
        return title
    gain = times(best.gain)
    return f"{title}. The largest gain is at {best.entry.row.variant}: {gain}, with {_cost(best)}"


def _cost(rung: Rung) -> str:
    lines = f"{counted(abs(rung.added_sloc), 'line')} {'more' if rung.added_sloc > 0 else 'fewer'}"
    intrinsics = " and intrinsics" if rung.entry.intrinsics else ""
    return (lines if rung.added_sloc else "as many lines") + intrinsics
