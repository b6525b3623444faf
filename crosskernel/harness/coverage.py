"""The last line of a run with --check-only: what it vouches for, and what it says nothing about."""

from collections import defaultdict
from collections.abc import Sequence

from ..record.schema import Row
from .planning.plan import PlannedRow

_NOT_REACHED = "not reached"  # The run was stopped before this row.
_DID_NOT_RUN = {"compiled": "only compiled", "unavailable": "unavailable", _NOT_REACHED: "stopped"}


def coverage(planned_rows: Sequence[PlannedRow], rows: Sequence[Row]) -> str:
    found = {(row.workload, row.case, row.backend, row.variant): row.outcome for row in rows}
    outcomes: dict[str, dict[str, str]] = defaultdict(dict)  # By implementation, then by case.
    for planned in planned_rows:
        place = planned.workload.name, planned.case_name
        outcome = found.get((*place, *planned.key), _NOT_REACHED)
        outcomes[" ".join(planned.key)][" ".join(place)] = outcome

    missed: dict[str, list[str]] = defaultdict(list)
    for name, by_case in outcomes.items():
        # Its cases are named only if it fared differently in some of them.
        kinds = set(by_case.values())
        for case, outcome in ({"": kinds.pop()} if len(kinds) == 1 else by_case).items():
            if outcome in _DID_NOT_RUN:
                missed[_DID_NOT_RUN[outcome]].append(f"{name} in {case}" if case else name)

    right = [row for row in rows if row.outcome == "checked"]
    counts = {
        "without their GPU": sum(row.device is None for row in right),
        "on part of the work": sum(row.extrapolated for row in right),
    }
    caveats = "".join(f", {count} {how}" for how, count in counts.items() if count)
    lists = "; ".join(f"{', '.join(names)} ({why})" for why, names in missed.items())
    ending = f"Did not run: {lists}." if missed else "Every row ran."
    return f"Right: {len(right)} of {len(planned_rows)} rows{caveats}. {ending}"
