"""How much of a problem a row can run within its budget. Fractions are powers of two."""

import math

from ..core.problem import Work

LEAST_FRACTION = 2.0**-12
# Rates that nearly any implementation beats, as (operations, bytes) a second.
_SLOW_CPU, _SLOW_GPU = (5e8, 3e8), (2e11, 2e9)


def first_fraction(work: Work, on_gpu: bool, budget_s: float) -> float:
    """Where even a slow implementation would soon end, all; otherwise a quick probe."""
    flops_per_s, bytes_per_s = _SLOW_GPU if on_gpu else _SLOW_CPU
    worst_s = work.steps * (work.flops_per_step / flops_per_s + work.bytes_per_step / bytes_per_s)
    return 1.0 if worst_s <= 3 * budget_s else next_fraction(1, worst_s, budget_s / 2, 1)


def next_fraction(fraction: float, took_s: float, budget_s: float, most: float) -> float:
    """The largest that should fit. Fixed costs make a probe pessimistic, so ask again after it."""
    factor = 2.0 ** math.floor(math.log2(budget_s / took_s))
    return max(LEAST_FRACTION, min(most, fraction * factor))
