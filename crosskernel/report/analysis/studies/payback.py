"""How much work repays what a backend costs once: its transfers, and its compiling."""

import math
from dataclasses import dataclass

from ....record.schema import Timing
from ....record.statistics import beats
from .series import Curve, Sample


@dataclass(frozen=True)
class Count:
    """The fewest steps or calls that repay a cost, from the medians and their intervals' ends."""

    likely: int
    least: int
    most: int


def transfers_s(sample: Sample) -> float | None:
    """All of a GPU's call that is not compute."""
    phases = sample.entry.row.phases
    if phases is None or sample.entry.row.device != "gpu":
        return None
    return sum(p.median_s for p in (phases.allocate, phases.upload, phases.download, phases.free))


def steps_to_repay_transfers(own: Sample, base: Sample) -> Count | None:
    """How many steps on the device repay the transfers. None if a step is not clearly faster."""
    cost_s, compute = transfers_s(own), own.entry.compute
    if cost_s is None or compute is None:
        return None
    return _to_repay(cost_s * own.standings.case.steps, compute, base.entry.total)


def compile_s(curve: Curve) -> float | None:
    """The compile time of a curve's first point. Later ones reuse some of what it built."""
    rows = (sample.entry.row for sample in curve.samples)
    return next((row.compile_s for row in rows if row.compile_cache == "cold"), None)


def calls_to_repay_compiling(curve: Curve, own: Sample, base: Sample) -> Count | None:
    """How many calls, with transfers, repay compiling. None if a call is not clearly faster."""
    cost_s = compile_s(curve)
    return None if cost_s is None else _to_repay(cost_s, own.entry.total, base.entry.total)


def _to_repay(cost_s: float, own: Timing, base: Timing) -> Count | None:
    if not beats(own, base):
        return None
    gains_s = (base.median_s - own.median_s, base.high_s - own.low_s, base.low_s - own.high_s)
    return Count(*(max(1, math.ceil(cost_s / gain_s)) for gain_s in gains_s))
