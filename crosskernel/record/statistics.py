"""Medians, intervals and ties. Pure functions of samples."""

from collections.abc import Sequence

import numpy as np

from .schema import Timing

CONFIDENCE = 0.95
RESAMPLES = 2000
# Samples of one process share its memory layout and clocks, so their interval understates the
# spread between runs. Medians closer than this are a tie however narrow their intervals.
LEAST_RATIO = 1.03


def summarise(samples_s: Sequence[float]) -> Timing:
    """The median, with a percentile bootstrap interval. The same samples give the same result."""
    values = np.asarray(samples_s, dtype=np.float64)
    resampled = np.random.default_rng(0).choice(values, (RESAMPLES, len(values)))
    tail = (1 - CONFIDENCE) / 2
    low, high = np.quantile(np.median(resampled, axis=1), [tail, 1 - tail])
    return Timing(float(np.median(values)), float(low), float(high), tuple(values.tolist()))


def relative_width(timing: Timing) -> float:
    return (timing.high_s - timing.low_s) / timing.median_s


def scaled(timing: Timing, factor: float) -> Timing:
    """The estimate for `factor` times the work. The samples stay as measured."""
    return Timing(
        timing.median_s * factor, timing.low_s * factor, timing.high_s * factor, timing.samples_s
    )


def tied(a: Timing, b: Timing) -> bool:
    overlap = a.low_s <= b.high_s and b.low_s <= a.high_s
    return overlap or max(a.median_s, b.median_s) < LEAST_RATIO * min(a.median_s, b.median_s)


def too_noisy(a: Timing, b: Timing) -> bool:
    """A tie that says nothing, since one median is over twice the other."""
    return tied(a, b) and max(a.median_s, b.median_s) > 2 * min(a.median_s, b.median_s)


def beats(a: Timing, b: Timing) -> bool:
    return a.median_s < b.median_s and not tied(a, b)


def ranks(timings: Sequence[Timing]) -> list[int]:
    """One plus the number of timings that are clearly faster, so rank 1 is all that none beats."""
    return [1 + sum(beats(other, timing) for other in timings) for timing in timings]
