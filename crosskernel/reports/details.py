"""The small print of a case and of a row, in words."""

from ..core.memory import format_bytes
from ..core.record import CaseInfo, Timing
from .gaps import OUTCOMES
from .standings import Entry
from .verdict import reuse
from .wording import (
    counted,
    figure,
    listed,
    marked,
    percent,
    rate,
    seconds,
    shortfall,
    time_unit,
)


def interval(timing: Timing) -> str:
    """In the median's unit, so that the two read together."""
    unit_s, _ = time_unit(timing.median_s)
    return f"{figure(timing.low_s / unit_s)}–{figure(timing.high_s / unit_s)}"


def case_facts(case: CaseInfo) -> dict[str, str]:
    facts = {
        "Parameters": ", ".join(f"{key}={value}" for key, value in case.params.items()),
        "Steps in a call": f"{case.steps:,} × {case.step_name}",
        "Least work in a step": (
            f"{format_bytes(case.bytes_per_step)} moved, {case.flops_per_step:,} operations"
        ),
        "Input and output": (
            f"{format_bytes(case.upload_bytes)} in, {format_bytes(case.download_bytes)} out"
        ),
        "Loading": "" if case.load_s is None else f"{seconds(case.load_s)}, in no row's total",
        "Input's SHA-256": case.input_sha256,
    }
    return {name: value for name, value in facts.items() if value}


def remarks(entry: Entry) -> list[str]:
    """What a reader needs in order not to misread the row."""
    row = entry.row
    found = []
    if row.outcome != "ok":
        found.append(": ".join(filter(None, [OUTCOMES[row.outcome].capitalize(), row.reason])))
    if row.check and not row.check.passed:
        found.append(f"Check not passed: {shortfall(row.check)}")
        if not any(row.check.detail in text for text in found):
            found.append(row.check.detail)
    if entry.stale:
        found.append("Stale: its source has changed since this run")
    if entry.timed and row.extrapolated:
        found.append(f"Extrapolated from {100 * row.fraction:.3g}% of the work")
    if entry.same_as_simple:
        found.append(f"This is {reuse(entry)}")
    return [*found, *(f"Note: {note}" for note in row.notes)]


def measurements(entry: Entry) -> list[str]:
    """Figures of a timed row that have no column."""
    row = entry.row

    def time(time_s: float) -> str:
        return marked(seconds(time_s), row.extrapolated)

    found = [counted(len(entry.total.samples_s), "round")]
    if row.phases:
        found.append(f"allocate {time(row.phases.allocate.median_s)}")
        found.append(f"free {time(row.phases.free.median_s)}")
    if row.stages_s:
        found.append("stages " + listed(f"{name} {time(s)}" for name, s in row.stages_s.items()))
    if row.launches is not None:
        found.append(counted(row.launches, "launch", "launches"))
    if row.bytes_per_s:
        found.append(rate(row.bytes_per_s, "B"))
    if row.flops_per_s:
        found.append(rate(row.flops_per_s, "FLOP"))
    if row.peak_device_bytes is not None:
        found.append(f"peak device memory {format_bytes(row.peak_device_bytes)}")
    if row.energy_j is not None:
        found.append(f"GPU board energy {marked(figure(row.energy_j), row.extrapolated)} J")
    if row.tuning:
        found.append(", ".join(f"{key}={value}" for key, value in row.tuning.items()))
    if row.check:
        found.append(f"error is “{row.check.measure}”")
    if row.check and row.check.passed and row.check.detail:
        found.append(f"check: {row.check.detail}")
    return found


def ceiling_shares(entry: Entry) -> list[str]:
    shares = {"copy": entry.row.copy_share, "FMA": entry.row.fma_share}
    return [f"{percent(share)} {name}" for name, share in shares.items() if share]
