"""Choosing what a row runs in an interpreter, which is far too slow for the case itself."""

import dataclasses
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext

from ...system.errors import InputError, Unavailable
from .prepared_case import PreparedCase, amount_of

_MOST_TINY_CASES = 64  # Of work. The tiny case takes up to a second or so.


@contextmanager
def interpreted_case(prepared: PreparedCase, why: str) -> Iterator[PreparedCase]:
    """The user's file, or the tiny case with every extent and parameter that was set.

    Raises Unavailable where that is too much, since a check of less would say nothing of it.
    """
    workload, options = prepared.workload, prepared.options
    if prepared.case and options.size == "tiny":
        yield prepared
        return
    case = prepared.case or next(iter(workload.cases.values()))
    tiny = dataclasses.replace(options, size="tiny")
    plain = workload.make(case, "tiny", {})
    most = _MOST_TINY_CASES * amount_of(workload.work(plain))
    try:
        small = PreparedCase(workload, case, case.name, tiny, False) if prepared.case else prepared
    except InputError as refusal:
        raise Unavailable(
            f"{why}, and the tiny case, checked in its place, refuses what was set: {refusal}"
        ) from None
    with closing(small) if prepared.case else nullcontext():
        if amount_of(small.work) > most:
            raise Unavailable(f"{why}, and {small.problem.shape} is too much to check untimed")
        yield small
