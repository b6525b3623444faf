"""How much the same copies and host code vary from one timing to the next.

The host is shared, so their speed wanders over seconds, while one timing's rounds agree.
"""

from collections.abc import Sequence

from msgspec.structs import astuple, replace

from ...record.schema import Row, Timing

LEAST_DRIFT = 0.1
_MOST_DRIFT = 0.3  # Copies that take twice as long as others differ in more than luck.
_LEAST_TRANSFERS_S = 2e-3  # Below this, libraries differ by their own fixed costs.


def drift_of(rows: Sequence[Row]) -> float:
    """The share by which one case's transfers vary, either way. Staged rows share that code."""
    seen_s = [
        seconds
        for row in rows
        if row.total and row.outcome == "ok" and row.memory == "staged" and not row.extrapolated
        if (seconds := _transfers_s(row)) > max(_LEAST_TRANSFERS_S, 0.75 * row.total.median_s)
    ]
    if not seen_s:
        return LEAST_DRIFT
    spread = (max(seen_s) - min(seen_s)) / (max(seen_s) + min(seen_s))
    return min(max(spread, LEAST_DRIFT), _MOST_DRIFT)


def with_drift(row: Row, drift: float) -> Timing:
    """The row's total, with an interval that is no narrower than the host's drift."""
    total = row.total
    assert total is not None, "only timed rows are compared"
    drift_s = drift * _transfers_s(row) * (1 + 1e-9)  # So that rounding cannot part the extremes.
    low_s, high_s = total.median_s - drift_s, total.median_s + drift_s
    if row.phases and row.compute:
        # A call takes at least its compute, and at most the sum of its parts, which each wait for
        # the device. A total outside those was timed while the host had another speed.
        parts: tuple[Timing, ...] = (row.compute, *astuple(row.phases))
        low_s = min(low_s, sum(part.median_s for part in parts))
        high_s = max(high_s, row.compute.median_s)
    return replace(total, low_s=min(total.low_s, low_s), high_s=max(total.high_s, high_s))


def _transfers_s(row: Row) -> float:
    if not ((row.phases or row.streaming) and row.total and row.compute):
        return 0.0
    return max(0.0, row.total.median_s - row.compute.median_s)
