"""Judges outputs of one problem with its workload's oracle and check."""

from functools import cached_property
from typing import Any

import numpy as np

from .checks import failed
from .errors import InputError
from .modules import blaming
from .problem import Arrays, Problem
from .record import Check
from .workload import DEFINITION, Workload


class Judge:
    def __init__(self, workload: Workload, problem: Problem[Any]) -> None:
        self.workload, self.problem = workload, problem

    @cached_property
    def expected(self) -> Arrays:
        """The oracle's answer, computed when it is first needed."""
        expected: Arrays = self._ask("oracle", self.problem)
        return expected

    def check(self, outputs: Arrays) -> Check:
        return _misshapen(self.problem, outputs) or _plain(
            self._ask("check", self.problem, outputs, self.expected)
        )

    def _ask(self, function: str, *args: Any) -> Any:
        with blaming(self.workload.folder):
            result = self.workload.require(function)(*args)
        if result is None:
            raise InputError(f'{self.workload.folder / DEFINITION}: "{function}" returns nothing')
        return result


def _misshapen(problem: Problem[Any], outputs: Arrays) -> Check | None:
    for name, buffer in problem.outputs.items():
        got, dtype = outputs[name], np.dtype(buffer.dtype)
        if (got.shape, got.dtype) != (tuple(buffer.shape), dtype):
            detail = f"{name} is {got.dtype}{got.shape}, expected {dtype}{buffer.shape}"
            return failed("shape and type", detail)
    return None


def _plain(check: Check) -> Check:
    """NumPy's scalars do not serialise."""
    error = None if check.error is None else float(check.error)
    return Check(
        bool(check.passed),
        check.measure,
        error,
        float(check.limit),
        int(check.mismatches),
        check.detail,
    )
