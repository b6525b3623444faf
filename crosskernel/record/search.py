"""Searching launch parameters: which to try next and which wins, alike for every backend."""

import itertools
import math
import random
from collections.abc import Callable, Mapping

from .schema import Row, Search
from .statistics import beats

Tuning = dict[str, int]
Point = tuple[int, ...]


def search(
    space: Mapping[str, tuple[int, ...]], cost: Callable[[Tuning], float], most: int
) -> Tuning:
    """The cheapest of at most `most` candidates. One that does not count costs infinity.

    It starts at the default, which is each parameter's first value, and always tries next a
    candidate that differs from the best so far in the fewest parameters. So it walks along each
    axis in turn, moves when it gains, and covers a space no larger than its budget whole.
    """
    waiting = list(itertools.product(*space.values()))
    best, least = waiting[0], math.inf
    random.Random(0).shuffle(waiting)
    for _ in range(min(most, len(waiting))):
        point = min(waiting, key=lambda other: _differences(other, best))
        waiting.remove(point)
        if (price := cost(dict(zip(space, point, strict=True)))) < least:
            best, least = point, price
    return dict(zip(space, best, strict=True))


def winner_of(found: Search) -> Row | None:
    """The best candidate wins only by clearly beating the default. None if that was not timed."""
    default, best = found.default, found.best
    if default is None or default.compute is None:
        return None
    return best if best and best.compute and beats(best.compute, default.compute) else default


def _differences(a: Point, b: Point) -> int:
    return sum(x != y for x, y in zip(a, b, strict=True))
