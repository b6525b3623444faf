"""A row's time at a size and a number of steps that were not measured."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ....record.schema import CaseInfo, Run
from ..standings import Entry, standings_of
from ..studies.series import curves_of

_NEAR = 1.05  # Estimates are no better than this.
_MOST_TIED = 1.2  # However noisy a row was, it does not match one that is faster by more.
_FAR = 4  # Further than a sweep's step beyond its sizes, an estimate gives only an order.


@dataclass(frozen=True)
class Observation:
    case: CaseInfo
    entry: Entry

    @property
    def input_bytes(self) -> int:
        return max(1, self.case.upload_bytes)

    @property
    def compute_s(self) -> float:
        """No more than the total, which it can exceed by chance where transfers are nothing."""
        return min((self.entry.compute or self.entry.total).median_s, self.entry.total.median_s)

    @property
    def step_s(self) -> float:
        return self.compute_s / self.case.steps

    @property
    def transfers_s(self) -> float:
        return self.entry.total.median_s - self.compute_s

    @property
    def native_transfers_s(self) -> float:
        native = self.entry.row.total_native or self.entry.total
        return max(0.0, native.median_s - self.compute_s)

    @property
    def work(self) -> int:
        case = self.case
        return case.flops_per_step or case.items_per_step or case.bytes_per_step


@dataclass(frozen=True)
class Estimate:
    basis: list[Observation]  # One at that size, or the nearest two.
    compute_s: float
    total_s: float
    outside: float  # How many times larger or smaller the size is than any measured; else 1.
    low_s: float  # The total's interval, carried over from the measured ones.
    high_s: float
    native_s: float  # With its library's own copies, where those were timed; else the total.

    def matches(self, other: "Estimate") -> bool:
        """Whether it is faster, or no slower than the evidence can show."""
        ratio = self.total_s / other.total_s
        return ratio <= _NEAR or (ratio <= _MOST_TIED and self.overlaps(other))

    def overlaps(self, other: "Estimate") -> bool:
        return self.low_s <= other.high_s and other.low_s <= self.high_s

    @property
    def entry(self) -> Entry:
        return self.basis[0].entry

    @property
    def on_gpu(self) -> bool:
        return self.entry.row.device == "gpu"

    @property
    def far_outside(self) -> bool:
        return self.outside > _FAR

    @property
    def from_a_fraction(self) -> bool:
        return any(seen.entry.row.extrapolated for seen in self.basis)


def cases_of(run: Run, workload: str, case: str) -> list[CaseInfo]:
    """That case, or each point of a sweep of its size.

    Points that narrow a crossover have only some rows, whose luck there would rank them.
    """
    names = {case}
    if sweep := run.sweep:
        if not sweep.is_size or (sweep.workload, sweep.case) != (workload, case):
            return []
        curves = curves_of(run)
        names = {curves.points[value].case.name for value in curves.whole}
    return [c for c in run.cases if c.workload == workload and c.name in names and not run.searches]


def observations(run: Run, cases: Sequence[CaseInfo]) -> list[list[Observation]]:
    """For each row that solves the problem rightly on one device, from the smallest size up.

    A row that is wrong at one size is left out at all, or its other sizes would stand in for it.
    """
    found: dict[tuple[str, str], list[Observation]] = {}
    wrong = set()
    for case in sorted(cases, key=lambda case: case.upload_bytes):
        for entry in standings_of(run, case).entries:
            row = entry.row
            other = entry.other_algorithm and not entry.peer  # A library may use any.
            plain = not (row.streaming or row.distribution or other)
            if row.failed_check:
                wrong.add((row.backend, row.variant))
            elif entry.timed and plain and row.check and not row.extrapolation_in_doubt:
                found.setdefault((row.backend, row.variant), []).append(Observation(case, entry))
    return [series for key, series in found.items() if key not in wrong]


def estimate(series: Sequence[Observation], input_bytes: int, steps: int) -> Estimate:
    """Transfers are paid once and compute at each step. Each is a straight line on log scales."""
    below = [one for one in series if one.input_bytes < input_bytes]
    above = [one for one in series if one.input_bytes > input_bytes]
    basis = [one for one in series if one.input_bytes == input_bytes][:1]
    outside = 1.0
    if not basis and below and above:
        basis = [below[-1], above[0]]
    elif not basis:
        basis = above[:2] or below[:-3:-1]  # The nearest first.
        outside = max(input_bytes, basis[0].input_bytes) / min(input_bytes, basis[0].input_bytes)

    near, far = basis[0], basis[-1]

    def slope_of(amount: Callable[[Observation], float]) -> float:
        if near.input_bytes == far.input_bytes or min(amount(near), amount(far)) <= 0:
            return 1.0
        return math.log(amount(far) / amount(near), far.input_bytes / near.input_bytes)

    def at_size(time_s: Callable[[Observation], float], growth: float = 1.0) -> float:
        """Above the measured sizes all rows grow alike, since two times predict a slope badly."""
        slope = slope_of(time_s)
        if outside > 1:
            slope = min(max(slope, 0), 1) if above else growth
        return float(time_s(near) * (input_bytes / near.input_bytes) ** slope)

    compute_s = steps * at_size(lambda one: one.step_s, max(slope_of(lambda one: one.work), 1))
    total_s = compute_s + at_size(lambda one: one.transfers_s)
    native_s = compute_s + at_size(lambda one: one.native_transfers_s)
    # Most of an interval is the drift of transfers, which more steps do not add to.
    share = min(1.0, total_s / at_size(lambda one: one.entry.total.median_s))
    low_s = total_s - share * at_size(lambda one: one.entry.total.median_s - one.entry.total.low_s)
    high_s = total_s + share * at_size(lambda o: o.entry.total.high_s - o.entry.total.median_s)
    return Estimate(basis, compute_s, total_s, outside, low_s, high_s, native_s)
