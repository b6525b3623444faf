"""A ladder's rungs, which a sweep leaves out, for when tuned code is too long."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .choice import within_lines
from .estimate import Estimate, Observation


def rung_estimates(
    swept: Sequence[Estimate],
    plain: Sequence[Observation],
    input_bytes: int,
    most_lines: int | None,
) -> Iterator[Estimate]:
    """Each is its backend's tuned row in the sweep, slowed by their ratio in the plain run."""
    estimates = {one.entry.name: one for one in swept}
    tuned = {seen.entry.row.backend: seen for seen in plain if seen.entry.row.level == "tuned"}
    for seen in plain:
        entry, top = seen.entry, tuned.get(seen.entry.row.backend)
        if entry.row.level != "rung" or entry.name in estimates or top is None:
            continue
        base = estimates.get(top.entry.name)
        if base and within_lines(entry, most_lines) and not within_lines(top.entry, most_lines):
            more_s = base.compute_s * max(0.0, seen.step_s / top.step_s - 1)
            yield replace(
                base,
                basis=[seen, base.basis[0]],
                outside=max(input_bytes / seen.input_bytes, seen.input_bytes / input_bytes),
                compute_s=base.compute_s + more_s,
                total_s=base.total_s + more_s,
                low_s=base.low_s + more_s,
                high_s=base.high_s + more_s,
                native_s=base.native_s + more_s,
            )
