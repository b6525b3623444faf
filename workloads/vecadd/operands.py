"""Reading two files, and refusing those that cannot be added cell by cell."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from crosskernel.kit import (
    InputError,
    Table,
    TableParams,
    dtypes,
    format_shape,
    order_by_name,
    read_table,
)

_BLOCK = 1 << 18
# Where sums overflow a file's own type, and no type was chosen.
_WIDER = {
    "float16": ["float32"],
    **{name: ["int64"] for name in dtypes.INTEGERS if "64" not in name},
}


def read_operands(
    paths: Sequence[Path], params: TableParams, dtype: str | None
) -> tuple[Table, Table]:
    """Both in one type: `dtype`, or else the narrowest that holds the files and their sums."""
    if len(paths) != 2:
        raise InputError(f"vecadd adds two files, and was given {len(paths)}; name one for each")
    if params.missing == "drop":
        raise InputError(
            "--set missing=drop: a row dropped from one file would shift it against the other; "
            "fill the gaps, or remove those rows from both"
        )
    a, b = (read_table(path, params, mapped=True, dtype=None) for path in paths)
    if (a.values.shape, a.image_shape) != (b.values.shape, b.image_shape):
        what = "shapes" if a.values.size == b.values.size else "lengths"
        raise InputError(
            f"the arrays have different {what}: {paths[0]} holds {_size(a)}, and {paths[1]} "
            f"holds {_size(b)}; give two of the same shape"
        )
    b = _in_the_order_of(a, b, paths)
    common = dtypes.holding(a.values.dtype, b.values.dtype)
    if not dtype and dtypes.is_float(common):
        _require_exact(a, b, paths)
    for attempt in [dtype] if dtype else [common, *_WIDER.get(common, ())]:
        x, y = (
            dtypes.converted(t.values, attempt, str(path))
            for t, path in zip((a, b), paths, strict=True)
        )
        if not (overflows := find_pairs(x.ravel(), y.ravel(), _overflow)).size:
            return replace(a, values=x), replace(b, values=y)
    row, column = np.unravel_index(overflows[0], x.shape)
    raise InputError(
        f"{paths[0]} and {paths[1]}, row {row + 1}, column {column + 1} of the numbers: "
        f"{x[row, column]!s} + {y[row, column]!s} overflows {attempt}; scale both files down"
        + ", or give --dtype=float64"
        * (attempt != "float64")
    )


def _in_the_order_of(a: Table, b: Table, paths: Sequence[Path]) -> Table:
    """`b`, with its columns matched to `a`'s by name. With no name in common, they go by place."""
    if not (order := order_by_name(b.names, a.names, f"{paths[0]} and {paths[1]}")):
        return b
    note = f"{paths[1].name}: its columns were matched by name to those of {paths[0].name}"
    return replace(b, values=b.values[:, order], names=a.names, notes=(*b.notes, note))


def _require_exact(a: Table, b: Table, paths: Sequence[Path]) -> None:
    """Integers that are added to floats become floats, which must not round them."""
    for table, path in zip((a, b), paths, strict=True):
        values = table.values
        is_whole = values.dtype.kind in "iu"
        if table.rounded or (is_whole and max(int(values.max()), -int(values.min())) > 2**53):
            raise InputError(
                f"{path}: its integers are too long for float64, which the other values need; "
                "give --dtype=float64 to round them, or choose whole columns and --dtype=int64"
            )


def _overflow(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        sums = a + b
    # An integer sum that wraps moves away from `a` in the wrong direction.
    return np.isinf(sums) if dtypes.is_float(a.dtype) else (sums < a) != (b < 0)


def find_pairs(a: np.ndarray, b: np.ndarray, test: Callable[..., np.ndarray]) -> np.ndarray:
    """The indices where it holds. In blocks, since the files may be larger than memory."""
    spans = (slice(start, start + _BLOCK) for start in range(0, len(a), _BLOCK))
    return np.concatenate([at.start + np.flatnonzero(test(a[at], b[at])) for at in spans])


def _size(table: Table) -> str:
    rows, columns = table.values.shape
    if table.image_shape:
        return f"{format_shape(table.image_shape)} pixels of {', '.join(table.names)}"
    return f"{rows * columns:,} values ({format_shape((rows, columns))})"
