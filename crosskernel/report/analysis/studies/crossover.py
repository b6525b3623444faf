"""The size from which a backend beats the baseline, transfers included."""

import itertools
import math
from dataclasses import dataclass, replace

from msgspec import structs

from ....record.statistics import beats
from .series import Curve, Curves, Sample


@dataclass(frozen=True)
class Crossover:
    """Its interval runs between measured sizes, so it rests on no model of what lies between."""

    curve: Curve
    pairs: list[tuple[Sample, Sample]]  # With the baseline's, wherever both were timed.
    first_win: float | None  # It clearly wins here and at every larger size.
    last_short: float | None  # The size before that, or the largest: a tie or a loss.
    last_loss: float | None  # The largest size at which it clearly loses.

    @property
    def estimate(self) -> float | None:
        """Where the medians last cross, by interpolation on logarithmic scales."""
        if self.first_win is None or self.last_loss is None:
            return None
        leads = [
            (math.log(own.number), math.log(base.entry.total.median_s / own.entry.total.median_s))
            for own, base in self.pairs
        ]
        crossings = [
            x + (next_x - x) * lead / (lead - next_lead)
            for (x, lead), (next_x, next_lead) in itertools.pairwise(leads)
            if lead <= 0 < next_lead
        ]
        return math.exp(crossings[-1])

    @property
    def first_win_bytes(self) -> int:
        """Of the input at `first_win`, which must not be None."""
        first = next(own for own, _ in self.pairs if own.number == self.first_win)
        return first.standings.case.upload_bytes

    @property
    def wins(self) -> list[float]:
        return [own.number for own, base in self.pairs if beats(own.entry.total, base.entry.total)]

    @property
    def extrapolated(self) -> bool:
        """Whether a time from the last loss to the first win is an estimate."""
        start, end = self.last_loss or 0, self.first_win or math.inf
        deciding = (one for pair in self.pairs for one in pair if start <= one.number <= end)
        return any(sample.entry.row.extrapolated for sample in deciding)

    def with_plain_copies(self) -> "Crossover | None":
        """By its library's own copies, if those were timed at every size."""
        if not all(own.entry.row.total_native for own, _ in self.pairs):
            return None

        def native(own: Sample) -> Sample:
            row = structs.replace(own.entry.row, total=own.entry.row.total_native)
            return replace(own, entry=replace(own.entry, row=row))

        return _crossover(self.curve, [(native(own), base) for own, base in self.pairs])


def crossovers(curves: Curves) -> list[Crossover]:
    baseline, found = curves.baseline, []
    for curve in curves.rivals if baseline else ():
        assert baseline is not None
        if pairs := [(own, base) for own in curve.samples if (base := baseline.at(own.value))]:
            found.append(_crossover(curve, pairs))
    return found


def _crossover(curve: Curve, pairs: list[tuple[Sample, Sample]]) -> Crossover:
    totals = [(own.number, own.entry.total, base.entry.total) for own, base in pairs]
    last_short = max((size for size, own, base in totals if not beats(own, base)), default=None)
    last_loss = max((size for size, own, base in totals if beats(base, own)), default=None)
    first_win = min((size for size, _, _ in totals if size > (last_short or 0)), default=None)
    return Crossover(curve, pairs, first_win, last_short, last_loss)
