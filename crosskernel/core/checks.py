"""What "equal" means. A wrong result says which output, where, and by how much."""

from collections.abc import Iterable

import msgspec
import numpy as np

from .record import Check
from .threads import parallel_for, usable_cores

_BLOCK = 1 << 16  # Elements compared at a time, so that the float64 temporaries stay in cache.


def exact(name: str, got: np.ndarray, expected: np.ndarray) -> Check:
    if got.shape != expected.shape:
        return _wrong_shape(name, got, expected)
    differs = got != expected
    count = int(np.count_nonzero(differs))
    detail = _where(name, got, expected, int(differs.argmax()), count) if count else ""
    return Check(count == 0, "elements that differ", count, 0, count, detail)


def close(
    name: str,
    got: np.ndarray,
    expected: np.ndarray,
    tolerance: float,
    scale: float | np.ndarray | None = None,
) -> Check:
    """Every element is within `tolerance` × `scale`, by default the largest expected magnitude.

    There is no absolute allowance, so zeros never pass for a small answer.
    """
    if got.shape != expected.shape:
        return _wrong_shape(name, got, expected)
    if scale is None:
        scale = max(abs(float(expected.max(initial=0))), abs(float(expected.min(initial=0))))
    scales = np.broadcast_to(scale, got.shape).reshape(-1)
    flat_got, flat_expected = got.reshape(-1), expected.reshape(-1)

    def compare(_: int, start: int, stop: int) -> tuple[float, int, int]:
        worst, index, count = 0.0, start, 0
        for first in range(start, stop, _BLOCK):
            block = slice(first, min(first + _BLOCK, stop))
            gaps = np.abs(np.subtract(flat_got[block], flat_expected[block], dtype=np.float64))
            with np.errstate(all="ignore"):
                np.divide(gaps, scales[block], out=gaps, where=gaps != 0)
            gaps[np.isnan(gaps)] = np.inf
            count += int(np.count_nonzero(gaps > tolerance))
            if gaps.max() > worst:
                worst, index = float(gaps.max()), first + int(gaps.argmax())
        return worst, index, count

    parts = parallel_for(got.size, compare, usable_cores())
    error, index, _ = max(parts, key=lambda part: part[0])
    count = sum(part[2] for part in parts)
    return Check(
        count == 0,
        f"relative error of {name}",
        error if np.isfinite(error) else None,
        tolerance,
        count,
        _where(name, got, expected, index, count) if count else "",
    )


def failed(measure: str, detail: str, mismatches: int = 1) -> Check:
    """A result too malformed to have an error."""
    return Check(False, measure, None, 0, mismatches, detail)


def worst_of(checks: Iterable[Check]) -> Check:
    """The first that failed, with what the others found; or the one nearest to its limit."""
    checks = list(checks)
    if failures := [check for check in checks if not check.passed]:
        return msgspec.structs.replace(failures[0], detail="; ".join(c.detail for c in failures))
    return max(checks, key=lambda check: (check.error or 0) / check.limit if check.limit else -1)


def _wrong_shape(name: str, got: np.ndarray, expected: np.ndarray) -> Check:
    return failed("shape", f"{name} has shape {got.shape}, expected {expected.shape}")


def _where(name: str, got: np.ndarray, expected: np.ndarray, flat: int, count: int) -> str:
    index = np.unravel_index(flat, got.shape)
    place = ", ".join(str(int(i)) for i in index)
    return (
        f"{name}[{place}] is {got[index]:.9g}, expected {expected[index]:.9g} "
        f"({count:,} of {got.size:,} are off)"
    )
