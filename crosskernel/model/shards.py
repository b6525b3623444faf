"""Cutting a problem along its rows, and putting the pieces' outputs together."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from .problem import Arrays, Buffer, Problem, Rows


def count_rows(problem: Problem[Any], rows: Rows) -> int:
    return next(len(problem.inputs[name]) for name in rows.names if name in problem.inputs)


def shard(problem: Problem[Any], rows: Rows, span: range) -> Problem[Any]:
    """A piece of the problem, to be computed on. Its shape in words is still the whole's."""
    inputs = {
        name: array[span.start : span.stop] if name in rows.names else array
        for name, array in problem.inputs.items()
    }
    outputs = {
        name: with_rows(buffer, len(span)) if name in rows.names else buffer
        for name, buffer in problem.outputs.items()
    }
    return dataclasses.replace(problem, inputs=inputs, outputs=outputs, context={})


def with_rows(array: Buffer | np.ndarray, count: int) -> Buffer:
    return Buffer((count, *array.shape[1:]), np.dtype(array.dtype).name)


def stack(rows: Rows, parts: Sequence[Arrays]) -> dict[str, np.ndarray]:
    """Outputs that have no rows were merged as they were computed, so the first part's serve."""
    return {
        name: np.concatenate([part[name] for part in parts]) if name in rows.names else array
        for name, array in parts[0].items()
    }
