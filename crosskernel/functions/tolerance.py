"""The check of a function's results: automatic, unless its user gave `rtol` or `atol`."""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from ..model.checks.automatic import tolerance_for
from ..model.checks.elements import closing_with, compare_closely, exact, trying_decoy, worst_of
from ..model.dtypes import is_float
from ..model.problem import Arrays, Problem
from ..record.schema import Check
from ..system.errors import InputError


@dataclass(frozen=True)
class Tolerance:
    rtol: float | None = None
    atol: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (
                value is None or (isinstance(value, numbers.Real) and 0 <= float(value) < math.inf)
            ):
                raise InputError(f"{name}={value!r}: expected a number of 0 or more")

    @property
    def words(self) -> str:
        rtol = "its type's tolerance" if self.rtol is None else f"{self.rtol:g}"
        if self.atol is None:
            return f"Each element is within {rtol} of its own scale, and the errors have no bias."
        return f"Each element is within {rtol} of its magnitude, plus {self.atol:g}."

    def check(
        self,
        own_answer: Callable[[Problem[Any]], Arrays],
        problem: Problem[Any],
        outputs: Arrays,
        expected: Arrays,
    ) -> Check:
        """`own_answer` gives the reference's results in the inputs' own types.

        Some references mean something else in float64: a quantiser rounds a tie the other way, and
        `finfo(x.dtype)` is another number. Where the reference itself misses the float64 answer,
        agreeing with the reference is right too. That passes with a `detail`, for the table.
        """

        def judged(name: str) -> Check:
            got, truth = _real(outputs[name]), _real(expected[name])
            if (check := self._close(name, got, truth, problem)).passed:
                return check
            own = _real(own_answer(problem)[name])
            with closing_with(None):  # Sensitivities belong to the float64 answer.
                second = self._close(name, got, own, problem)
            if not second.passed or (np.isfinite(truth) & ~np.isfinite(own)).any():
                return check
            if self._close(name, own.astype(got.dtype), truth, problem).passed:
                return check
            return replace(second, detail=check.detail)

        checks = [judged(name) for name in problem.outputs]
        failures = [check for check in checks if not check.passed]
        return worst_of(failures or [check for check in checks if check.detail] or checks)

    def _close(self, name: str, got: np.ndarray, truth: np.ndarray, problem: Problem[Any]) -> Check:
        close = partial(compare_closely, verdict_only=trying_decoy.get())
        if not is_float(got.dtype):
            if got.dtype != bool and (self.atol or 0) >= 1:  # As for a quantiser's last place.
                return close(name, got, truth, float(self.atol or 0), scale=1.0)
            return exact(name, got, truth)
        rtol = self.rtol
        if rtol is None:
            # A float64 result of narrower inputs, such as `sum.item()`, was only widened.
            arrays = problem.context["signature"].arrays.values()
            given = {one.dtype for one in arrays if is_float(one.dtype) or one.dtype == "complex64"}
            widened = got.dtype == np.float64 and given and "float64" not in given
            rtol = tolerance_for("float32" if widened else got.dtype)
        if not (rtol or self.atol):
            return exact(name, got, truth.astype(got.dtype))
        if self.atol is None:
            return close(name, got, truth, rtol)
        if not rtol:
            return close(name, got, truth, self.atol, scale=1.0)
        sizes = np.abs(truth.astype(np.float64, copy=False))
        return close(name, got, truth, rtol, scale=sizes + self.atol / rtol)


def _real(array: np.ndarray) -> np.ndarray:
    """A complex number's parts go along a last axis."""
    return np.stack([array.real, array.imag], -1) if array.dtype.kind == "c" else array
