"""Which row must still run whole, for a case's speed-ups to rest on a measured time."""

from collections.abc import Sequence

from ...record.schema import Row

# How far an extrapolated time may be too high: usually, and where its part did not stand for
# the whole. Only tuned code is given the second benefit, since it is costly to follow up.
SLACK, DOUBTFUL_SLACK = 1.25, 10


def unmeasured_baseline(rows: Sequence[Row]) -> Row | None:
    """The fastest extrapolated one that may be the baseline, of right rows of one algorithm."""
    times_s = [
        (row.total.median_s, row)
        for row in rows
        if row.device == "cpu" and row.total and row.check and row.check.passed
    ]
    best_s = min((time_s for time_s, row in times_s if not row.extrapolated), default=float("inf"))
    for time_s, row in sorted(times_s, key=lambda pair: pair[0]):
        slack = DOUBTFUL_SLACK if row.unrepresentative and row.level == "tuned" else SLACK
        if row.extrapolated and time_s < slack * best_s:
            return row
    return None
