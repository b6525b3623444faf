"""Choosing what a row runs in an interpreter, which is far too slow for the case itself."""

import dataclasses
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext

from ..backends.gpu import NO_GPU
from ..core.errors import InputError, Unavailable
from .subject import Subject, amount_of

_MOST_TINY_CASES = 64  # Of work. The tiny case takes up to a second or so.


@contextmanager
def interpreted_subject(subject: Subject) -> Iterator[Subject]:
    """The user's file, or the tiny case with every extent and parameter that was set.

    Raises Unavailable where that is too much, since a check of less would say nothing of it.
    """
    workload, options = subject.workload, subject.options
    if subject.case and options.size == "tiny":
        yield subject
        return
    case = subject.case or next(iter(workload.cases.values()))
    tiny = dataclasses.replace(options, size="tiny")
    plain = workload.make(case, "tiny", {})
    most = _MOST_TINY_CASES * amount_of(workload.module.work(plain))
    try:
        small = Subject(workload, case, case.name, tiny, False) if subject.case else subject
    except InputError as refusal:
        raise Unavailable(
            f"{NO_GPU}, and the tiny case, which its interpreter runs, refuses what was set: "
            f"{refusal}"
        ) from None
    with closing(small) if subject.case else nullcontext():
        if amount_of(small.work) > most:
            raise Unavailable(
                f"{NO_GPU}, and {small.problem.shape} is too much for its interpreter"
            )
        yield small
