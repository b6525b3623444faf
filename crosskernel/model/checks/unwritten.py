"""Finds unwritten elements in the part of an output that a workload's check does not look at."""

from typing import Any

import numpy as np

from ...record.schema import Check
from ..dtypes import is_float
from ..problem import Arrays, Problem
from .blocks import has_nan
from .elements import failed
from .mismatch import describe


def unwritten(problem: Problem[Any], outputs: Arrays, expected: Arrays) -> Check | None:
    """A failure if an output holds NaN where the oracle's array of that name has results."""
    for name, buffer in problem.outputs.items():
        got, truth = outputs[name], np.asarray(expected.get(name, []))
        if truth.shape != got.shape or not is_float(buffer.dtype) or not has_nan(got):
            continue
        off = np.asarray(np.isnan(got) & np.isfinite(truth))
        if not _is_unused(truth, off, problem.inputs):
            detail = describe(name, got, truth, off, int(off.argmax()))
            advice = '"check" overlooks this; if that part is unused, let the oracle give 0 there'
            return failed("unwritten elements", f"{detail}. {advice}", int(np.count_nonzero(off)))
    return None


def _is_unused(truth: np.ndarray, where: np.ndarray, inputs: Arrays) -> bool:
    """Whether the oracle computed nothing there: it left padding, or an input's values."""
    values = truth[where]
    padding = np.isin(values, (0, -1)).all() or (values.size > 1 and (values == values[0]).all())
    copies = (a.shape == truth.shape and np.array_equal(a[where], values) for a in inputs.values())
    return bool(padding or (not where.all() and any(copies)))
