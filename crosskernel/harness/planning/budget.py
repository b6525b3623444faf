"""How much of a problem a slow row runs, to stay within its time budget.

The fraction is a power of two, and its time is then scaled up to the whole.
"""

import math
from collections.abc import Callable

from ...model.problem import Work

LEAST_FRACTION = 2.0**-12
# A part stands for the whole only if it takes about twice as long as its own half. Otherwise fixed
# costs or idle cores set its time, and scaling that up would be unfair to the row.
LINEAR, DOUBTFUL = 1.7, 1.5
STRETCH = 4  # How many budgets a call may take, for the sake of a part that does stand for it.
# A time that is scaled up is an estimate however long its part took, so a part takes only a share
# of the budget. Estimates run high, so the whole is still tried if it seems to be not far over.
PART_SHARE, SHORT_PART_S, HOPEFUL = 0.25, 0.5, 1.5
# Rates that nearly any implementation beats, as (operations, bytes) a second.
_SLOW_CPU, _SLOW_GPU = (5e8, 3e8), (2e11, 2e9)
_SERIAL_PEER = 32  # A library's own algorithm, on one thread, may be this much slower still.

Seconds = Callable[[float], float]  # A warm call's time on that fraction. Cached.


def first_fraction(work: Work, on_gpu: bool, budget_s: float, serial_peer: bool = False) -> float:
    """The fraction to try first: 1 if even slow code would end soon, else a small trial."""
    flops_per_s, bytes_per_s = _SLOW_GPU if on_gpu else _SLOW_CPU
    worst_s = work.steps * (work.flops_per_step / flops_per_s + work.bytes_per_step / bytes_per_s)
    worst_s *= _SERIAL_PEER if serial_peer else 1
    return 1.0 if worst_s <= 3 * budget_s else _scaled_to_fit(1, worst_s, budget_s / 2)


def choose_fraction(
    seconds: Seconds,
    first: float,
    most: float,
    budget_s: float,
    idles: Callable[[float], bool] = lambda fraction: False,
) -> float:
    """The whole if it is within the budget; otherwise a part that stands for the whole.

    `idles` says whether a fraction that has run left threads idle.
    """
    part_s = max(PART_SHARE * budget_s, min(budget_s, SHORT_PART_S))
    fraction = min(first, most)
    if fraction < 1 or seconds(1) > budget_s:
        fraction = _largest_within(seconds, fraction, most, part_s)
    if seconds(fraction) / fraction <= HOPEFUL * budget_s:
        fraction = _largest_within(seconds, fraction, most, budget_s)
    while fraction < most:
        rate = growth(seconds, fraction)
        stands = rate >= LINEAR and not idles(fraction)
        if stands or rate * seconds(fraction) > STRETCH * budget_s:
            break
        fraction *= 2
    seconds(fraction)  # So that whatever is chosen has been run.
    return fraction


def growth(seconds: Seconds, fraction: float) -> float:
    """2 where time is proportional to work, and 1 where it does not depend on it."""
    return seconds(fraction) / seconds(fraction / 2)


def _largest_within(seconds: Seconds, fraction: float, most: float, limit_s: float) -> float:
    # Fixed costs make a probe pessimistic, so each estimate is made again from a larger part.
    while (larger := min(most, _scaled_to_fit(fraction, seconds(fraction), limit_s))) > fraction:
        fraction = larger
    while (smaller := _scaled_to_fit(fraction, seconds(fraction), limit_s)) < fraction:
        if seconds(fraction) < DOUBTFUL * seconds(smaller):
            break  # Less work would be no quicker.
        fraction = smaller
    return fraction


def _scaled_to_fit(fraction: float, took_s: float, budget_s: float) -> float:
    return max(LEAST_FRACTION, fraction * 2.0 ** math.floor(math.log2(budget_s / took_s)))
