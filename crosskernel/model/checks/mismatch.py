"""Puts a mismatch into words: where it is, both values, how many are off, and their pattern."""

import numpy as np

from ..dtypes import is_float


def describe(name: str, got: np.ndarray, expected: np.ndarray, off: np.ndarray, flat: int) -> str:
    """`off` marks the wrong elements, and `flat` is the index of the one to show."""
    index = np.unravel_index(flat, got.shape)
    place = ", ".join(str(int(i)) for i in index)
    count = int(np.count_nonzero(off))
    text = (
        f"{name}[{place}] is {_number(got[index])}, expected {_number(expected[index])} "
        f"({count:,} of {got.size:,} are off)"
    )
    if count < 4:  # Too few to show a pattern.
        return text
    places = (_along(off, axis, count) for axis in range(off.ndim))
    pattern = ", ".join(filter(None, [*places, _shared_value(got, off, got[index])]))
    return f"{text}: {pattern}" if pattern else text


def _number(value: np.generic) -> str:
    return f"{value.item():.9g}" if is_float(value.dtype) else str(value)


def _along(off: np.ndarray, axis: int, count: int) -> str:
    """Where the wrong elements lie on one axis, if that is a range or a regular stride."""
    hit = np.asarray(off.any(axis=tuple(a for a in range(off.ndim) if a != axis)))
    length = len(hit)
    hits = int(np.count_nonzero(hit))
    if hits == length:
        return ""
    first, last = int(hit.argmax()), length - 1 - int(hit[::-1].argmax())
    names = {1: ["element"], 2: ["row", "column"]}
    unit = names[off.ndim][axis] if off.ndim in names else f"axis-{axis} slice"
    stride = (last - first) // max(1, hits - 1)
    if hits == 1:
        where = f"the last {unit}" if last == length - 1 else f"{unit} {first:,}"
    elif hits == last - first + 1:
        to_end = last == length - 1
        where = f"every {unit} from {first:,} on" if to_end else f"{unit}s {first:,} to {last:,}"
    elif hits > 2 and hits == (last - first) / stride + 1 and hit[first : last + 1 : stride].all():
        where = f"one {unit} in every {stride:,}, from {first:,} to {last:,}"
    else:
        return ""
    return where if count == hits * (off.size // length) else f"within {where}"


def _shared_value(got: np.ndarray, off: np.ndarray, value: np.generic) -> str:
    if value != value:
        return "all NaN, as if unwritten" if np.all(got != got, where=off) else ""
    return f"all {_number(value)}" if np.all(got == value, where=off) else ""
