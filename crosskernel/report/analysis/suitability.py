"""The three things that decide whether a generalised reduction suits a GPU."""

from ...record.schema import Timing
from ...record.statistics import tied
from ...system.memory import format_bytes
from ..document import Finding
from ..wording import figure, percent, seconds, times
from .standings import Standings, compute_of
from .verdict import estimate


def suitability(standings: Standings) -> list[Finding]:
    if not standings.case.reduction_bytes:
        return []
    return [
        Finding("Compute against transfers", _balance(standings)),
        Finding("The reduction object", _object(standings)),
        Finding("Reuse of the input", _reuse(standings)),
    ]


def _balance(standings: Standings) -> str:
    case = standings.case
    moved = f"{format_bytes(case.upload_bytes)} up and {format_bytes(case.download_bytes)} down"
    entry = next((e for e in standings.ranked if e.row.phases and e.compute), None)
    if entry is None or entry.row.phases is None:
        return f"Not measured, since no GPU row was timed in phases. A call would move {moved}."
    compute, up, down = compute_of(entry), entry.row.phases.upload, entry.row.phases.download
    moving = Timing(up.median_s + down.median_s, up.low_s + down.low_s, up.high_s + down.high_s, ())
    if tied(compute, moving):
        balance = "The two cannot be told apart"
    elif compute.median_s > moving.median_s:
        balance = f"Computing takes {times(compute.median_s / moving.median_s)} as long as moving"
    else:
        balance = f"Moving takes {times(moving.median_s / compute.median_s)} as long as computing"
    return (
        f"{entry.label}, the GPU row with the lowest median total, computes for "
        f"{seconds(compute.median_s)}{estimate(entry)} and moves {moved} in "
        f"{seconds(moving.median_s)}{estimate(entry)}. {balance}."
    )


def _object(standings: Standings) -> str:
    size, gpu = standings.case.reduction_bytes, standings.run.machine.gpu
    opening = f"One partial result takes {format_bytes(size)}"
    if gpu is None or not gpu.shared_bytes:
        cause = "This machine has no GPU" if gpu is None else "The record lacks the GPU's limit"
        return f"{opening}. {cause}, so it is not set against shared memory."
    limit = f"the {format_bytes(gpu.shared_bytes)} of shared memory that a block may have"
    copies = gpu.shared_bytes // size
    if not copies:
        return f"{opening}, {times(size / gpu.shared_bytes)} {limit}. No block can hold it whole."
    room = "one copy" if copies == 1 else f"{copies:,} copies"
    return f"{opening}, {percent(size / gpu.shared_bytes)} of {limit}. There is room for {room}."


def _reuse(standings: Standings) -> str:
    uses = standings.case.uses_per_byte
    if not uses:
        return "The record does not say how often each input byte is used."
    count = f"{uses:,.0f}" if uses == round(uses) else figure(uses)
    return (
        f"One call's arithmetic uses each input byte {'once' if uses == 1 else count + ' times'}."
    )
