"""Reading two matrices, and refusing those whose product cannot be had."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crosskernel.kit import InputError, TableParams, dtypes, format_shape, read_table


def read_factors(
    paths: Sequence[Path], params: TableParams, dtype: str | None
) -> tuple[np.ndarray, np.ndarray, tuple[str, ...]]:
    """Both in one type, and notes on what was left out."""
    if len(paths) != 2:
        raise InputError(f"matmul multiplies two files, and was given {len(paths)}; name a, then b")
    tables = [read_table(path, params, dtype=None) for path in paths]
    a, b = (
        dtypes.converted(table.values, dtype or "float32", str(path))
        for table, path in zip(tables, paths, strict=True)
    )
    if a.shape[1] != b.shape[0]:
        raise InputError(
            f"{paths[0]} is {format_shape(a.shape)} and {paths[1]} is {format_shape(b.shape)}; "
            "the first needs as many columns as the second has rows"
        )
    return a, b, (*tables[0].notes, *tables[1].notes)
