"""From an array of any layout and real type to a table, a block of rows at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...system.errors import InputError
from ...system.memory import require_host_memory
from . import wording
from .columns import numbered, pick_columns
from .table import Table, TableParams

LEAST_MAPPED_BYTES = 16 << 20
_BLOCK_CELLS = 1 << 18  # Bounds the temporaries at a few MiB.
_NAME_BYTES = 120  # A column's name and index as Python objects: more than a short column's data.
_REAL_KINDS = "biuf"
_OTHER_KINDS = {"c": "complex numbers", "U": "text", "S": "text", "M": "dates", "m": "durations"}


def table_from_array(
    array: np.ndarray,
    file_name: str,
    params: TableParams,
    names: Sequence[str] | None = None,
    mapped: bool = False,
) -> Table:
    _check_form(array, file_name)
    fields = array.dtype.names
    if not fields:
        array = array.reshape(len(array), -1) if array.ndim == 1 else array
        require_host_memory(array.shape[1] * _NAME_BYTES, file_name)
    names = fields or names or numbered(array.shape[1])
    picked, notes = _choose(array, names, file_name, params)
    in_place = mapped and _can_stay(array, picked)
    if in_place and params.missing == "drop":
        in_place = all(np.isfinite(block).all() for _, block in _blocks(array, len(picked)))
    if not in_place:
        require_host_memory(4 * len(array) * len(picked), f"{file_name} ({len(array):,} rows)")

    own = np.result_type(*(array.dtype[i] for i in picked)) if fields else array.dtype
    own = own.newbyteorder("=")
    values = np.asarray(array) if in_place else np.empty((len(array), len(picked)), own)
    rows = []
    kept, first_dropped = 0, 0
    for start, source in _blocks(array, len(picked)):
        if fields:
            source = np.stack([source[fields[i]] for i in picked], 1)
        elif not in_place:
            source = source[:, picked]
        with np.errstate(over="ignore", invalid="ignore"):
            block = source.astype(np.float32, copy=False)
        bad = ~np.isfinite(block)
        if bad.any():
            refused = bad & np.isfinite(source) if params.missing == "drop" else bad
            if refused.any():
                row, place = np.unravel_index(refused.argmax(), refused.shape)
                value = source[row, place]
                cause = "is not a finite number; " + wording.DROP_HINT
                raise InputError(
                    f"{file_name} row {start + row + 1}, "
                    f"column {wording.column(names, picked[place])}: "
                    f"{value!s} {wording.TOO_LARGE if np.isfinite(value) else cause}"
                )
            gaps = bad.any(axis=1)
            first_dropped = first_dropped or start + int(gaps.argmax()) + 1
            source = source[~gaps]
            rows.append(start + np.flatnonzero(gaps))
        if not in_place:
            values[kept : kept + len(source)] = source
        kept += len(source)

    if not kept:
        raise InputError(wording.all_dropped(file_name))
    if first_dropped:
        notes.append(wording.dropped(file_name, len(array) - kept, f"row {first_dropped}"))

    def whole() -> Any:
        import pandas as pd

        return pd.DataFrame(array, columns=names)

    at = np.delete(np.arange(len(array)), np.concatenate(rows)) if rows else None
    return Table(values[:kept], tuple(names[i] for i in picked), tuple(notes), None, at, whole)


def _blocks(array: np.ndarray, width: int) -> Iterator[tuple[int, np.ndarray]]:
    block_rows = max(1, _BLOCK_CELLS // width)
    return (
        (start, array[start : start + block_rows]) for start in range(0, len(array), block_rows)
    )


def _can_stay(array: np.ndarray, picked: list[int]) -> bool:
    plain = array.dtype == np.float32 and array.flags.c_contiguous
    return plain and array.nbytes >= LEAST_MAPPED_BYTES and picked == list(range(array.shape[1]))


def _check_form(array: np.ndarray, file_name: str) -> None:
    if not array.dtype.names and array.dtype.kind not in _REAL_KINDS:
        found = _OTHER_KINDS.get(array.dtype.kind, "raw bytes")
        raise InputError(f"{file_name}: holds {found} ({array.dtype}); save real numbers instead")
    if array.ndim not in ((1,) if array.dtype.names else (1, 2)):
        raise InputError(
            f"{file_name}: the array is {array.ndim}-D, of shape {array.shape}; "
            "reshape it to rows × columns"
        )
    if array.size == 0:
        raise InputError(f"{file_name}: the array is empty, of shape {array.shape}")


def _choose(
    array: np.ndarray, names: Sequence[str], file_name: str, params: TableParams
) -> tuple[list[int], list[str]]:
    """The columns to read, and a note of a structured array's fields that hold no numbers."""
    fields = array.dtype.names or ()
    text = [i for i, field in enumerate(fields) if array.dtype[field].kind not in _REAL_KINDS]
    if params.columns is not None:
        picked = pick_columns(params.columns, names, file_name)
        if wrong := [i for i in text if i in picked]:
            raise InputError(
                f"{file_name}: column {wording.column(names, wrong[0])} holds no real numbers; "
                "leave it out of --set columns="
            )
        return picked, []
    picked = [i for i in range(len(names)) if i not in text]
    if not picked:
        raise InputError(f"{file_name}: no column holds real numbers")
    return picked, [wording.ignored(file_name, "text", names, text)] if text else []
