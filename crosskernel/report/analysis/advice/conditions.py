"""What the advised row's time depends on, which the reader's own code may not share."""

from collections.abc import Iterator

from ....record.schema import Run
from ....record.statistics import beats
from ...wording import times
from ..brief import kernel_share
from ..standings import standings_of
from .estimate import Estimate

_SLOWER_COPIES = 1.25


def conditions(advised: Estimate, run: Run) -> Iterator[str]:
    """From the measurement that is nearest in size."""
    entry, case = advised.entry, advised.basis[0].case
    row = entry.row
    slower = row.total_native.median_s / entry.total.median_s if row.total_native else 1
    if slower > _SLOWER_COPIES:
        yield (
            f"Transfers go through pinned buffers. With its library's own copies, the measured "
            f"call of {entry.name} took {times(slower)} as long."
        )
    if row.tensor_share:
        yield f"{entry.name} uses tensor cores, which speed up matrix products alone."
    if entry.host_bound:
        yield f"{kernel_share(entry)}, so host code and its noise decide the order."
    if entry.peer:
        yield f"The lines that drive {entry.name}, in {case.workload}'s peers.py, are not counted."
    if entry.other_algorithm:
        for other in standings_of(run, case).others[:1]:
            if beats(other.total, entry.total) and not other.row.extrapolated:
                faster = times(entry.total.median_s / other.total.median_s)
                yield f"{other.label} was {faster} as fast as {entry.name}."
