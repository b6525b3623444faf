"""Telling a file's format from its first bytes, and handing it to that format's reader."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...system.errors import InputError
from ...system.files import require_plain_file
from ...system.memory import require_host_memory
from ...system.shortage import is_out_of_memory
from ..pictures import is_image, read_image
from . import binary
from .arrays import table_from_array
from .table import Table, TableParams
from .text import read_text

_DETECT_EVERYTHING = TableParams()
_UNREAD_FORMATS = {
    b"\x1f\x8b": "compressed with gzip; unpack it",
    b"\xfd7zXZ\x00": "compressed with xz; unpack it",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard; unpack it",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file; save the table as CSV",
    b"PAR1\x15": "a Parquet file; save the table as CSV or .npy",
    b"\x89HDF": "an HDF5 file; save the table as CSV or .npy",
    b"%PDF-": "a PDF document; save the table as CSV",
}


def read_table(
    path: Path,
    params: TableParams = _DETECT_EVERYTHING,
    mapped: bool = False,
    dtype: Any = "float32",
) -> Table:
    """Read the numeric columns of a file. Whatever is wrong with it is an InputError.

    With `mapped`, a large binary file that needs no converting stays on disk, and its values are
    read-only.
    """
    try:
        return _narrowed(_read(path, params, mapped), dtype, path.name)
    except (OSError, MemoryError) as error:
        if isinstance(error, OSError) and not is_out_of_memory(error):
            raise InputError(f"{path}: {(error.strerror or str(error)).lower()}") from error
        raise InputError(f"{path.name}: memory ran out while reading it") from error


def _read(path: Path, params: TableParams, mapped: bool) -> Table:
    require_plain_file(path)
    with path.open("rb") as file:
        start = file.read(8)
    if not start:
        raise InputError(f"{path.name}: the file is empty")
    if start.startswith(b"\x93NUMPY"):
        return table_from_array(binary.open_npy(path), path.name, params, mapped=mapped)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return table_from_array(binary.open_npz(path, params.array), path.name, params)
    if (points := binary.open_rodinia(path, start)) is not None:
        return table_from_array(points, path.name, params, mapped=mapped)
    if is_image(path):
        return _read_pixels(path, params)
    for signature, advice in _UNREAD_FORMATS.items():
        if start.startswith(signature):
            raise InputError(f"{path.name}: {advice}")
    if path.suffix.lower() in (".npy", ".npz"):
        raise InputError(
            f"{path.name}: does not start as a NumPy file does; "
            "save it with numpy.save, or give it the suffix of what it holds"
        )
    return read_text(path, params)


def _read_pixels(path: Path, params: TableParams) -> Table:
    pixels = read_image(path)
    height, width = pixels.shape[:2]
    names = ("grey",) if pixels.ndim == 2 else ("red", "green", "blue")
    table = table_from_array(pixels.reshape(height * width, -1), path.name, params, names)
    return replace(table, image_shape=(height, width))


def read_stacked(paths: Sequence[Path], params: TableParams, dtype: Any = "float32") -> Table:
    """The rows of several files, one after another. A single large file may stay on disk."""
    first, *others = tables = [read_table(path, params, True, dtype) for path in paths]
    for path, table in zip(paths[1:], others, strict=True):
        if table.names != first.names:
            raise InputError(
                f"{path} has the columns {', '.join(table.names)}, but {paths[0]} has "
                f"{', '.join(first.names)}; stacked files need the same columns"
            )
    if not others:
        return first
    require_host_memory(sum(table.values.nbytes for table in tables), "stacking the files")
    notes = tuple(note for table in tables for note in table.notes)
    wholes = [table.whole() for table in tables]
    starts = np.cumsum([0, *map(len, wholes)])
    kept = np.concatenate([t.kept + start for t, start in zip(tables, starts, strict=False)])

    def whole() -> Any:
        import pandas as pd

        return pd.concat(wholes, ignore_index=True)

    values = np.concatenate([table.values for table in tables])
    return Table(values, first.names, notes, None, kept, whole)


def _narrowed(table: Table, dtype: Any, file_name: str) -> Table:
    if dtype is None or table.values.dtype == dtype:
        return table
    for name, column in zip(
        table.names, table.values[:: len(table.values) // 4096 + 1].T, strict=True
    ):
        exact = np.unique(column).astype(np.float64)
        narrow = exact.astype(dtype)
        spread = exact[len(exact) * 3 // 4] - exact[len(exact) // 4]
        if (narrow[1:] == narrow[:-1]).any() and np.abs(narrow - exact).max() > spread / 1000:
            raise InputError(
                f'{file_name}: column "{name}": {np.dtype(dtype)} cannot tell its values apart; '
                "subtract an offset from it"
            )
    return replace(table, values=table.values.astype(dtype))
