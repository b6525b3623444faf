"""What "equal" means. A wrong result says which output, where, and by how much."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import msgspec
import numpy as np

from ...record.schema import Check
from ...system.threads import for_all_cores, parallel_for, usable_cores
from ..dtypes import is_float
from . import floors
from .allowance import Allowance, Sensitivity
from .blocks import BLOCK
from .mismatch import describe
from .sensitivity import RUNS, largest

# Among millions of elements, a few happen to respond weakly in all six runs. So a result that
# misses by less than this factor is judged again, after that many times more runs.
_NEAR_MISS = 4
_LEAST_FOR_BIAS = 4  # With fewer elements that carry weight, one rounding error looks like a bias.


class Probe(Protocol):
    def __call__(self, name: str, expected: np.ndarray, runs: int) -> Sensitivity | None:
        """The sensitivity of an array that `close` was given, or None if it cannot be had."""


Comparisons = list[tuple[str, np.ndarray]]
_context: ContextVar[Probe | Comparisons | None] = ContextVar("close", default=None)
# Set while the judge tries a decoy, of whose check it reads only whether it passed.
trying_decoy = ContextVar("decoy", default=False)


@contextmanager
def closing_with(context: Probe | Comparisons | None) -> Iterator[None]:
    """Give `close` a probe to ask; or a list, in which it only notes what it would compare with."""
    token = _context.set(context)
    try:
        yield
    finally:
        _context.reset(token)


def exact(name: str, got: np.ndarray, expected: np.ndarray) -> Check:
    """Every element is equal. A NaN equals a NaN, and nothing else."""
    if got.shape != expected.shape:
        return _wrong_shape(name, got, expected)
    off = got != expected
    if off.any():
        off &= (got == got) | (expected == expected)
    count = int(np.count_nonzero(off))
    detail = describe(name, got, expected, off, int(off.argmax())) if count else ""
    return Check(count == 0, "elements that differ", count, 0, count, detail)


def close(
    name: str,
    got: np.ndarray,
    expected: np.ndarray,
    tolerance: float,
    scale: float | np.ndarray | None = None,
) -> Check:
    """Every element is within `tolerance` × its own scale, and the errors do not lean one way.

    An element's scale is its magnitude plus its sensitivity to the rounding of the inputs, with a
    small floor (see `allowance.py`). Or it is `scale`, a number or an array that broadcasts, and
    then nothing else is allowed or asked. Values that are not finite must match in place and kind.
    """
    return compare_closely(name, got, expected, tolerance, scale)


def compare_closely(
    name: str,
    got: np.ndarray,
    expected: np.ndarray,
    tolerance: float,
    scale: float | np.ndarray | None = None,
    verdict_only: bool = False,
) -> Check:
    """`close`. With `verdict_only` it stops at an element that is off, and so counts nothing."""
    if got.shape != expected.shape:
        return _wrong_shape(name, got, expected)
    if not (tolerance or is_float(got.dtype)):  # Float64 cannot tell all integers apart.
        return exact(name, got, expected)
    context = _context.get()
    if isinstance(context, list):
        if scale is None:
            context.append((name, np.asarray(expected)))
        return Check(True, "not compared", 0, tolerance)

    if scale is not None:
        found = _compare(got, expected, tolerance, verdict_only, scale=scale)
    else:
        # An element that is off here leads to another pass, so this one need not go on.
        found = _compare(got, expected, tolerance, verdict_only or bool(tolerance))
        if tolerance and (found.off_finite or found.biased):
            found = _compare_with_allowance(name, got, expected, tolerance, context, verdict_only)

    measure, error = f"relative error of {name}", found.error if found.error < math.inf else None
    if found.error > tolerance:
        if verdict_only:
            return failed(measure, f"{name} is off")
        count = int(np.count_nonzero(found.off))
        detail = describe(name, got, expected, found.off, found.widest)
        return Check(False, measure, error, tolerance, count, detail)
    if found.biased:
        detail = (
            f"{name} is too {'large' if found.bias > 0 else 'small'} throughout, by "
            f"{abs(found.bias):.2g} of its scale where {tolerance / 2:.2g} is allowed: "
            "rounding errors would average out"
        )
        return Check(False, f"bias of {name}", abs(found.bias), tolerance / 2, got.size, detail)
    return Check(True, measure, error, tolerance)


def failed(measure: str, detail: str, mismatches: int = 1) -> Check:
    """A result too malformed to have an error."""
    return Check(False, measure, None, 0, mismatches, detail)


def worst_of(checks: Iterable[Check]) -> Check:
    """The first that failed, with what the others found; or the one nearest to its limit."""
    checks = list(checks)
    if failures := [check for check in checks if not check.passed]:
        return msgspec.structs.replace(failures[0], detail="; ".join(c.detail for c in failures))
    return max(checks, key=lambda check: (check.error or 0) / check.limit if check.limit else -1)


@dataclass(frozen=True)
class _Comparison:
    off: np.ndarray  # Marks the elements outside their allowance.
    off_finite: bool  # Whether a larger allowance could help any of them.
    widest: int  # The flat index of the one furthest from its expected value.
    error: float  # The largest error over its element's scale.
    bias: float
    biased: bool


def _compare_with_allowance(
    name: str,
    got: np.ndarray,
    expected: np.ndarray,
    tolerance: float,
    probe: Probe | None,
    verdict_only: bool,
) -> _Comparison:
    """For a result that fails a plain relative test, as a right one does where terms cancel."""
    compare = partial(_compare, got, expected, tolerance, verdict_only)
    known = probe(name, expected, RUNS) if probe else None
    if not (probe and known):
        top = largest(expected)
        return compare(floor=floors.guessed_floor(expected, top, tolerance), most=top)

    def within(known: Sensitivity) -> _Comparison:
        return compare(allowance=Allowance(expected, known, tolerance))

    found = within(known)
    if not (found.off_finite or found.biased):
        return found
    # Measuring closely costs many runs of the oracle, so ask first whether it could help.
    hopeful = within(known._replace(terms=math.inf))
    if hopeful.error < _NEAR_MISS * tolerance and abs(hopeful.bias) < tolerance:
        return within(probe(name, expected, _NEAR_MISS * RUNS) or known)
    return found


def _compare(
    got: np.ndarray,
    expected: np.ndarray,
    tolerance: float,
    stops_early: bool,
    *,
    scale: float | np.ndarray | None = None,
    allowance: Allowance | None = None,
    floor: float = 0.0,
    most: float = math.inf,
) -> _Comparison:
    """One pass, at `scale` if given, or by `allowance`, or at |expected| + floor up to `most`.

    If it `stops_early`, then once `off_finite` is true the other findings are incomplete.
    """
    off = np.zeros(got.size, bool)
    least = floors.underflow(got.dtype) / tolerance if tolerance else 0.0
    given = allowance.known.of_elements if allowance else 0.0 if scale is None else scale
    operands = [np.asarray(got), np.asarray(expected), np.broadcast_to(given, got.shape)]

    def compare(_: int, start: int, stop: int) -> tuple[float, ...]:
        error = widest_gap = leaning = weight = heaviest = 0.0
        widest, off_finite = start, False
        for first, (values, wanted, extra) in _blocks(operands, start, stop):
            errors, sizes = values - wanted, np.abs(wanted)
            gaps = np.abs(errors)
            if not gaps.max() < math.inf:
                special = ~np.isfinite(gaps)
                same = (values == wanted) | (np.isnan(values) & np.isnan(wanted))
                if is_float(got.dtype):  # A result beyond the type's range rounds to infinity.
                    same |= values == wanted.astype(got.dtype)
                gaps[special] = np.where(same[special], 0, np.inf)
                errors[special] = sizes[special] = 0
                wanted = np.where(special, 0, wanted)

            if scale is not None:
                scales = np.where(np.isfinite(extra), np.abs(extra), sizes)
            elif allowance:
                scales = allowance.scales(sizes, extra) + least
                errors[extra == 0] = sizes[extra == 0] = 0  # Constants would dilute a bias.
            else:
                scales = np.minimum(sizes + floor / tolerance, most) if floor else sizes
                scales = scales + least
            relative = np.divide(gaps, scales, out=np.zeros_like(gaps), where=gaps != 0)
            error = max(error, worst := float(relative.max()))

            if worst > tolerance:
                gaps *= np.greater(relative, tolerance, out=off[first : first + len(gaps)])
                off_finite = off_finite or bool(((gaps > 0) & (gaps < np.inf)).any())
                if gaps.max() > widest_gap:
                    widest_gap, widest = float(gaps.max()), first + int(gaps.argmax())
                if off_finite and stops_early:
                    break
            if scale is None:
                bounds = allowance.bias_scales(sizes, extra) if allowance else sizes
                weights = sizes * (bounds + 2 * least)
                leaning += float((errors * wanted).sum())
                weight += float(weights.sum())
                heaviest = max(heaviest, float(weights.max()))
        return error, widest_gap, widest, off_finite, leaning, weight, heaviest

    quietly = np.errstate(all="ignore")(compare)
    threads = min(usable_cores(), math.ceil(got.size / for_all_cores(BLOCK)))
    parts = zip(*parallel_for(got.size, quietly, threads), strict=True)
    errors, gaps, places, off_finite, leanings, weights, heaviest = parts
    bias = sum(leanings) / sum(weights) if sum(weights) > _LEAST_FOR_BIAS * max(heaviest) else 0.0
    widest, biased = int(places[gaps.index(max(gaps))]), abs(bias) > tolerance / 2
    return _Comparison(off.reshape(got.shape), any(off_finite), widest, max(errors), bias, biased)


def _blocks(
    operands: list[np.ndarray], start: int, stop: int
) -> Iterator[tuple[int, tuple[np.ndarray, ...]]]:
    """Float64 blocks of a flat range, each after its first index. No operand is copied whole."""
    step = for_all_cores(BLOCK)
    if all(
        a.dtype.kind in "biufV" and (a.flags.c_contiguous or not any(a.strides)) for a in operands
    ):
        # The iterator below holds Python's GIL as it converts, so threads would take turns.
        flat = [array.reshape(-1) for array in operands]
        for first in range(start, stop, step):
            pieces = (array[first : min(first + step, stop)] for array in flat)
            yield first, tuple(piece.astype(np.float64, copy=False) for piece in pieces)
        return
    blocks = np.nditer(
        operands,
        ("external_loop", "buffered", "ranged", "zerosize_ok"),
        op_dtypes=[np.float64] * len(operands),
        order="C",
        casting="same_kind",
        buffersize=step,
    )
    if start < stop:
        blocks.iterrange = (start, stop)  # type: ignore[misc]  # The stubs call it read-only.
        for block in blocks:
            yield blocks.iterindex, block


def _wrong_shape(name: str, got: np.ndarray, expected: np.ndarray) -> Check:
    return failed("shape", f"{name} has shape {got.shape}, expected {expected.shape}")
