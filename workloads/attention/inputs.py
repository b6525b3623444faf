"""Reading Q, K and V, and refusing those that do not fit together."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crosskernel.kit import InputError, TableParams, dtypes, format_shape, read_array, read_table

_ARRAY_FILES = (".npy", ".npz", ".mat", ".h5", ".hdf5")
# An array's largest magnitude. Within these, float32 holds every score and every sum.
_LEAST, _MOST = 1e-15, 1e15


def read_operands(
    paths: Sequence[Path], params: TableParams, dtype: str | None
) -> tuple[list[np.ndarray], tuple[str, ...]]:
    """All in one type: `dtype`, or float16 if the files are, or else float32. And notes on them."""
    if len(paths) != 3:
        raise InputError(f"attention takes three files, Q, K and V, and was given {len(paths)}")
    if params.missing == "drop":
        raise InputError(
            "--set missing=drop: a row dropped from one file would shift it against the others; "
            "fill the gaps, or remove those rows from all three"
        )
    arrays, remarks = zip(*(_read(path, params) for path in paths), strict=True)
    q, k, v = arrays
    if k.shape != v.shape or (q.shape[:-2], q.shape[-1]) != (k.shape[:-2], k.shape[-1]):
        found = (f"{p.name} is {format_shape(a.shape)}" for p, a in zip(paths, arrays, strict=True))
        raise InputError(
            f"{', '.join(found)}; K and V must have one shape, and Q their heads and their width"
        )
    chosen = dtype or ("float16" if all(a.dtype.name == "float16" for a in arrays) else "float32")
    notes, operands = [note for some in remarks for note in some], []
    for path, array in zip(paths, arrays, strict=True):
        rows = dtypes.converted(array.reshape(-1, array.shape[-1]), chosen, path.name)
        operands.append(rows.reshape(array.shape))
        if not dtype and not np.array_equal(operands[-1], array):
            notes.append(f"{path.name}: rounded to float32, the widest type that attention takes")
    return operands, tuple(notes)


def _read(path: Path, params: TableParams) -> tuple[np.ndarray, tuple[str, ...]]:
    array = read_array(path, params.array) if path.suffix.lower() in _ARRAY_FILES else None
    notes: tuple[str, ...] = ()
    if array is None or array.ndim == 2 or array.dtype.names:
        table = read_table(path, params, dtype=None)
        array, notes = table.values, table.notes
    elif array.ndim != 3 or not array.size or array.dtype.kind not in "biuf":
        raise InputError(
            f"{path.name}: holds {array.dtype} in the shape {array.shape}; give real numbers, as "
            "length×d or heads×length×d, with any batch merged into the heads"
        )
    elif params.columns:
        raise InputError(f"{path.name}: --set columns= chooses from a table, and this has heads")
    elif not (finite := np.isfinite(array)).all():
        place = tuple(map(int, np.unravel_index(finite.argmin(), array.shape)))
        raise InputError(f"{path.name}: the element {place} is {array[place]}; replace it")
    largest = max(float(array.max()), -float(array.min()))
    if largest and not _LEAST <= largest <= _MOST:
        raise InputError(
            f"{path.name}: its largest magnitude is {largest:.3g}, and products are summed in "
            f"float32; scale it to between {_LEAST:g} and {_MOST:g}"
        )
    return array, notes
