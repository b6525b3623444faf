"""The caveats that come before a verdict names a winner: failed and untimed rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...record.schema import FAILURES, Outcome
from ..document import Finding
from ..wording import listed, sentence, shortfall
from .standings import Entry, Standings, champion, leaders

OUTCOMES: dict[Outcome, str] = {
    "ok": "ran",
    "wrong": "gave a wrong answer",
    "error": "stopped with an error",
    "timeout": "ran out of time",
    "unavailable": "could not run",
    "checked": "passed the check on a small input, untimed",
    "compiled": "compiled but did not run",
}

# Room for a message, but not for a compiler's log. The table has the whole reason.
_REASON_CHARACTERS = 160


def gaps(standings: Standings) -> Iterator[Finding]:
    ours = [entry for entry in standings.untimed if not entry.peer]
    failed = [entry for entry in ours if entry.row.outcome in FAILURES]
    skipped = [entry for entry in ours if entry not in failed]

    missing = []
    for group in _alike(skipped):
        outcome = group[0].row.outcome
        # A row that ran on a device has that device. One that was interpreted has none.
        on_device = outcome == "checked" and group[0].row.device
        text = f"{names(group)} {'passed the check' if on_device else OUTCOMES[outcome]}"
        missing.append(with_reason(text, group[0]) if outcome == "unavailable" else sentence(text))
    present = {entry.row.backend for entry in standings.entries}
    if absent := [b.title for name, b in standings.run.backends.items() if name not in present]:
        missing.append(f"This case has no row for {listed(absent)}.")
    if peers := [entry for entry in standings.untimed if entry.peer]:
        outcomes = (f"{entry.name} {OUTCOMES[entry.row.outcome]}" for entry in peers)
        missing.append(f"Of the peers, {listed(outcomes)}.")
    if standings.timed and all(entry.row.device == "cpu" for entry in standings.timed):
        missing.insert(0, "No GPU was timed: every time below is the CPU's.")
    if missing:
        yield Finding("Not timed", " ".join(missing))

    if failed:
        text = " ".join(
            with_reason(f"{entry.label} {OUTCOMES[entry.row.outcome]}", entry) for entry in failed
        )
        yield Finding("Failed", text, alert=True)
    if not standings.run.complete:
        text = "The run did not finish, so a missing row may have been the fastest."
        yield Finding("Incomplete", text, alert=True)
    if stale := [entry for entry in standings.entries if entry.stale]:
        text = f"The source of {names(stale)} has changed since this run."
        yield Finding("Stale", text, alert=True)


def names(entries: Sequence[Entry]) -> str:
    return listed(entry.name for entry in entries)


def fastest_names(entries: Sequence[Entry]) -> str:
    """The leader to quote, and then the others, or of a wide tie how many they are."""
    first = champion(entries)
    others = [entry for entry in leaders(entries) if entry is not first]
    return f"{first.name} and {len(others)} others" if others[2:] else names([first, *others])


def _alike(entries: Sequence[Entry]) -> list[list[Entry]]:
    groups: dict[tuple[Outcome, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        row = entry.row
        kind = row.reason if row.outcome == "unavailable" else "on a device" if row.device else ""
        groups[row.outcome, kind].append(entry)
    return list(groups.values())


def with_reason(text: str, entry: Entry) -> str:
    row = entry.row
    reason = row.reason.strip().partition("\n")[0]
    if not reason and row.check and not row.check.passed:
        reason = shortfall(row.check)
    if len(reason) > _REASON_CHARACTERS:
        reason = reason[:_REASON_CHARACTERS].rstrip() + "..."
    return sentence(f"{text}: {reason}" if reason else text)
