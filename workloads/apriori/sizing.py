"""How much work a problem is, and taking a part of it. Only mining it can tell."""

import math
import zlib
from typing import NamedTuple

import numpy as np

from crosskernel.kit import InputError, Problem, Work, usable_cores

from .candidates import Search
from .inputs import WORDS, Params, by_item, mining, transactions_in
from .parts.counting_numpy import count_in_threads

_TILE = min(usable_cores(), 16) << 16  # More threads queue longer for the interpreter lock.
_LEAST_COUNT = 32  # In a part. With a lower threshold, chance makes too much frequent.
_LEAST_GROUPS = 16  # In a part. Threads share out whole groups, so this keeps 16 of them busy.


class Mined(NamedTuple):
    candidates: int
    items: int  # That occur in them.


_mined: dict[object, list[Mined]] = {}  # The harness asks about the same problem many times.


def work(problem: Problem[Params]) -> Work:
    """A step is a level. It reads its items' bitsets once, and ANDs and counts a candidate's words.

    This is also where `run` refuses a support that is too low, before any row starts.
    """
    baskets, levels = problem.inputs["baskets"], levels_mined(problem)
    words, steps = len(baskets) * WORDS, len(levels)
    uses = sum(size * level.candidates for size, level in enumerate(levels, 1))
    return Work(
        4 * words * sum(level.items for level in levels) // steps,
        2 * words * sum(level.candidates for level in levels) // steps,
        steps,
        "level",
        reduction_bytes=4 * max(level.candidates for level in levels),
        uses_per_byte=uses / baskets.shape[1],
        integer=True,
    )


def shrink(problem: Problem[Params], fraction: float) -> Problem[Params]:
    """Evenly spaced words, which have about the same candidates even if the file is sorted.

    Where chance gives them so many more that they are no less work, the problem stays whole.
    """
    baskets, params = problem.inputs["baskets"], problem.params
    enough = _LEAST_COUNT / params.least_count(transactions_in(baskets))
    groups = max(_LEAST_GROUPS, math.ceil(len(baskets) * max(fraction, enough)))
    if groups >= len(baskets):
        return problem
    sample = by_item(baskets)[:, np.arange(groups * WORDS) * len(baskets) // groups]
    regrouped = sample.reshape(-1, groups, WORDS).transpose(1, 0, 2)
    part = mining(regrouped, params, problem.context["names"][1:])
    try:
        return part if _operations(part) < _operations(problem) else problem
    except InputError:
        return problem


def _operations(problem: Problem[Params]) -> int:
    least = work(problem)
    return least.steps * least.flops_per_step


def levels_mined(problem: Problem[Params]) -> list[Mined]:
    baskets = problem.inputs["baskets"]
    key = (baskets.shape, zlib.crc32(baskets.data), problem.params)
    if key not in _mined:
        search, levels = Search(baskets.shape[1], problem.params), []
        while len(itemsets := search.candidates):
            items = int(np.count_nonzero(np.bincount(itemsets.ravel())))
            levels.append(Mined(len(itemsets), items))
            search.advance(
                count_in_threads(baskets, itemsets, search.parents, usable_cores(), _TILE)
            )
        _mined[key] = levels
    return _mined[key]
