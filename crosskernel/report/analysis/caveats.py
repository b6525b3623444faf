"""What failed, could not run or is in doubt, said once for all the cases of a run."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from ...record.schema import FAILURES
from ..document import Finding
from ..wording import listed, percent, sentence
from .gaps import OUTCOMES, with_reason
from .standings import Entry, Standings

_MOST_NAMES = 8


def caveats(cases: Sequence[Standings]) -> Iterator[Finding]:
    entries = [entry for case in cases for entry in case.entries]
    timed = [entry for entry in entries if entry.timed]
    if timed and all(entry.row.device == "cpu" for entry in timed):
        yield Finding("No GPU was timed", "every time above is the CPU's.")
    if cases[0].run.policy.check_only:
        yield from _said("Not checked", entries, _unavailable, " ")
    else:
        yield from _said("Not timed", entries, lambda e: _unavailable(e) or _untimed(e), " ")
    yield from _said("Failed", entries, _failed, " ", alert=True)
    yield from _said("Another algorithm", entries, lambda e: _if_timed(e, e.other_algorithm), ": ")
    yield from _said(
        "Forced by the model", entries, lambda e: _if_timed(e, e.forced_difference), ": "
    )
    yield from _said("Caution", entries, _doubts, ": ", alert=True)
    if not cases[0].run.complete:
        text = "The run did not finish, so a missing row may have been the fastest."
        yield Finding("Incomplete", text, alert=True)


def _if_timed(entry: Entry, remark: str) -> list[str]:
    return [remark] if remark and entry.timed else []


def _doubts(entry: Entry) -> list[str]:
    return [*filter(None, [*entry.row.warnings, staging_doubt(entry)])] if entry.timed else []


def staging_doubt(entry: Entry) -> str:
    native = entry.row.total_native
    if not (native and entry.slowed_by_staging):
        return ""
    share = percent(native.median_s / entry.total.median_s)
    return f"with its library's own arrays it takes only {share} of this time"


def _unavailable(entry: Entry) -> list[str]:
    outcome = entry.row.outcome
    return [with_reason(OUTCOMES[outcome], entry)] if outcome == "unavailable" else []


def _untimed(entry: Entry) -> list[str]:
    outcome = entry.row.outcome
    if entry.timed or outcome in FAILURES:
        return []
    # A row that ran on a device has that device. One that was interpreted has none.
    return ["passed the check" if entry.row.device else OUTCOMES[outcome]]


def _failed(entry: Entry) -> list[str]:
    outcome = entry.row.outcome
    return [with_reason(OUTCOMES[outcome], entry)] if outcome in FAILURES else []


def _said(
    topic: str,
    entries: Sequence[Entry],
    remarks: Callable[[Entry], Iterable[str]],
    joint: str,
    alert: bool = False,
) -> Iterator[Finding]:
    about: dict[str, list[Entry]] = {}
    for entry in entries:
        for remark in remarks(entry):
            about.setdefault(remark, []).append(entry)
    if about:
        said = (sentence(f"{_who(rows, entries)}{joint}{text}") for text, rows in about.items())
        yield Finding(topic, " ".join(said), alert)


def _who(rows: Sequence[Entry], everyone: Sequence[Entry]) -> str:
    """A backend's name stands for all its rows, and a row's name for all its cases."""
    several = len({entry.row.workload for entry in everyone}) > 1
    found = []
    for entry in rows:
        kin = [other for other in everyone if other.title == entry.title]
        namesakes = [other for other in kin if other.name == entry.name]
        if all(other in rows for other in namesakes):
            whole = len(kin) > len(namesakes) and all(other in rows for other in kin)
            found.append(entry.title if whole else entry.name)
        else:
            case = f"{entry.row.workload} {entry.row.case}" if several else entry.row.case
            found.append(f"{entry.name} in {case}")
    names = dict.fromkeys(found)
    return listed(names) if len(names) <= _MOST_NAMES else f"{len(rows)} rows, named in results.csv"
