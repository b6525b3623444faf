"""The candidates that a search of launch parameters timed."""

from ....record.schema import Row, Search


def counting(search: Search) -> list[Row]:
    """The candidates that ran and passed their check."""
    return [row for row in search.candidates if row.outcome == "ok"]


def compute_s(row: Row) -> float:
    assert row.compute is not None, "only candidates that count have a time"
    return row.compute.median_s
