"""Reading two files, and refusing those that cannot be added cell by cell."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from crosskernel.kit import InputError, Table, TableParams, format_shape, read_table

_BLOCK = 1 << 18


def read_operands(paths: Sequence[Path], params: TableParams) -> tuple[Table, Table]:
    if len(paths) != 2:
        raise InputError(f"vecadd adds two files, and was given {len(paths)}; name one for each")
    if params.missing == "drop":
        raise InputError(
            "--set missing=drop: a row dropped from one file would shift it against the other; "
            "fill the gaps, or remove those rows from both"
        )
    a, b = (read_table(path, params, mapped=True) for path in paths)
    if (a.values.shape, a.image_shape) != (b.values.shape, b.image_shape):
        what = "shapes" if a.values.size == b.values.size else "lengths"
        raise InputError(
            f"the arrays have different {what}: {paths[0]} holds {_size(a)}, and {paths[1]} "
            f"holds {_size(b)}; give two of the same shape"
        )
    with np.errstate(over="ignore"):
        overflows = find_pairs(a.values.ravel(), b.values.ravel(), lambda x, y: np.isinf(x + y))
    if overflows.size:
        row, column = np.unravel_index(overflows[0], a.values.shape)
        raise InputError(
            f"{paths[0]} and {paths[1]}, row {row + 1}, column {column + 1} of the numbers: "
            f"{a.values[row, column]!s} + {b.values[row, column]!s} overflows float32, which "
            "ends at 3.4e38; scale both files down"
        )
    return a, b


def find_pairs(a: np.ndarray, b: np.ndarray, test: Callable[..., np.ndarray]) -> np.ndarray:
    """The indices where it holds. In blocks, since the files may be larger than memory."""
    spans = (slice(start, start + _BLOCK) for start in range(0, len(a), _BLOCK))
    return np.concatenate([at.start + np.flatnonzero(test(a[at], b[at])) for at in spans])


def _size(table: Table) -> str:
    rows, columns = table.values.shape
    if table.image_shape:
        return f"{format_shape(table.image_shape)} pixels of {', '.join(table.names)}"
    return f"{rows * columns:,} values ({format_shape((rows, columns))})"
