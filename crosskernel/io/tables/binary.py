"""Opening NumPy's and Rodinia's binary files as arrays, with no copy where they can be mapped."""

import math
import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from ...system.errors import InputError
from ...system.memory import format_bytes, require_host_memory
from ...system.shortage import is_out_of_memory
from . import wording

_RODINIA_HEADER = struct.Struct("<ii")


def open_npy(path: Path) -> np.ndarray:
    with _damage_refused(path.name), path.open("rb") as file:
        size_bytes = _check_header(file, path.stat().st_size, path.name)
        return np.load(path, mmap_mode="r" if size_bytes else None)


def open_npz(path: Path, key: str | None) -> np.ndarray:
    with _damage_refused(path.name), zipfile.ZipFile(path) as archive:
        keys = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        if not keys:
            raise InputError(
                f"{path.name}: a spreadsheet or a ZIP archive, with no NumPy array in it; "
                "save the table as CSV, or unpack it"
            )
        if key is None and len(keys) == 1:
            key = keys[0]
        if key not in keys:
            found = f"{len(keys)} arrays" if key is None else f"no array {wording.quote(key)}"
            raise InputError(
                f"{path.name}: holds {found}; choose among "
                f"{wording.listing([wording.quote(name) for name in keys])} with --set array=NAME"
            )
        member = archive.getinfo(f"{key}.npy")
        with archive.open(member) as file:
            require_host_memory(_check_header(file, member.file_size, path.name), path.name)
            file.seek(0)
            return np.lib.format.read_array(file)


def open_rodinia(path: Path, start: bytes) -> np.ndarray | None:
    """The points, if the two leading integers account for the file's size exactly."""
    shape = rodinia_shape(start)
    if shape is None or path.stat().st_size != rodinia_bytes(shape):
        return None
    return np.memmap(path, "<f4", "r", _RODINIA_HEADER.size, shape)


def rodinia_shape(start: bytes) -> tuple[int, int] | None:
    if len(start) < _RODINIA_HEADER.size:
        return None
    rows, width = _RODINIA_HEADER.unpack_from(start)
    return (rows, width) if rows > 0 and width > 0 else None


def rodinia_bytes(shape: tuple[int, int]) -> int:
    return _RODINIA_HEADER.size + 4 * math.prod(shape)


def _check_header(file: IO[bytes], file_bytes: int, file_name: str) -> int:
    """The size of the array's data, once it is known to be all there and not to be a pickle."""
    if np.lib.format.read_magic(file) == (1, 0):
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    else:
        shape, _, dtype = np.lib.format.read_array_header_2_0(file)
    if dtype.hasobject:
        raise InputError(
            f"{file_name}: holds pickled Python objects, which can run code when loaded; "
            'save numbers instead, with array.astype("float32")'
        )
    size_bytes = math.prod(shape) * dtype.itemsize
    present_bytes = file_bytes - file.tell()
    if present_bytes < size_bytes:
        raise InputError(
            f"{file_name}: cut short: an array of shape {shape} takes {format_bytes(size_bytes)}, "
            f"and {format_bytes(size_bytes - present_bytes)} of it is missing; copy the file again"
        )
    return size_bytes


@contextmanager
def _damage_refused(file_name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # NumPy, zipfile and each codec have their own for bad bytes.
        if is_out_of_memory(error):
            raise MemoryError from error
        raise InputError(
            f"{file_name}: cut short or damaged ({error}); copy or save it again"
        ) from error
