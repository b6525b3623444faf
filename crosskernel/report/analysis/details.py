"""The small print of a case and of a row, in words."""

from collections.abc import Mapping

from ...record.schema import CaseInfo, Timing
from ...system.memory import format_bytes
from ..wording import counted, figure, marked, rate, seconds, sentence, shortfall, time_unit
from .gaps import OUTCOMES
from .standings import Entry
from .verdict import reuse


def interval(timing: Timing) -> str:
    """In the median's unit, so that the two read together."""
    unit_s, _ = time_unit(timing.median_s)
    return f"{figure(timing.low_s / unit_s)}–{figure(timing.high_s / unit_s)}"


def case_facts(case: CaseInfo) -> dict[str, str]:
    operations = f", {case.flops_per_step:,} operations" if case.flops_per_step else ""
    facts = {
        "Parameters": _settings(case.params),
        "Steps in a call": f"{case.steps:,} × {case.step_name}",
        "Least work in a step": f"{format_bytes(case.bytes_per_step)} moved{operations}",
        "Input and output": (
            f"{format_bytes(case.upload_bytes)} in, {format_bytes(case.download_bytes)} out"
        ),
        "A partial result": format_bytes(case.reduction_bytes) if case.reduction_bytes else "",
        "Uses of each input byte": figure(case.uses_per_byte) if case.uses_per_byte else "",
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
    found += _differences(entry)
    if row.searched:
        found.append(f"Its launch parameters came from crosskernel tune: {_settings(row.tuning)}")
    found += [f"Note: {note}" for note in row.notes]
    said = [*(f"Warning: {warning}" for warning in row.warnings), *found]
    return [*map(sentence, said), *([f"To run it: {row.remedy}"] if row.remedy else [])]


def _differences(entry: Entry) -> list[str]:
    """Where it does not do what the other rows do."""
    found = {
        "Another algorithm, so it has no rank": "" if entry.peer else entry.other_algorithm,
        "Another algorithm": entry.other_algorithm if entry.peer else "",
        "Its model forces a difference": entry.forced_difference,
    }
    return [f"{kind}: {text}" for kind, text in found.items() if text]


def _settings(values: Mapping[str, object]) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items() if value is not None)


def measurements(entry: Entry) -> list[str]:
    """Figures of a timed row that have no column."""
    row = entry.row

    def time(time_s: float) -> str:
        return marked(seconds(time_s), row.extrapolated)

    found = [counted(len(entry.total.samples_s), "round")]
    if row.phases:
        found.append(f"allocate {time(row.phases.allocate.median_s)}")
        found.append(f"free {time(row.phases.free.median_s)}")
    if row.bytes_per_s:
        found.append(marked(rate(row.bytes_per_s, "B"), row.extrapolated))
    if row.flops_per_s:
        found.append(marked(rate(row.flops_per_s, "FLOP"), row.extrapolated))
    if row.tuning:
        found.append(_settings(row.tuning))
    if row.check and row.check.passed and row.check.detail:
        found.append(f"check: {row.check.detail}")
    return found
