"""Reading a scan: a table of samples, or Parboil's binary input for Q."""

import dataclasses
import struct
from pathlib import Path

import numpy as np
from msgspec import structs

from crosskernel.kit import InputError, Problem, Table, empty, read_table

from .inputs import Params, Scan, at_voxels, on_grid

MOST_TURNS = 2**13  # Of a phase. Here float32 keeps it only to a thousandth of a turn.
# Outside these, the squares of the weights overflow or vanish in float32.
LEAST_WEIGHT, GREATEST_WEIGHT = 1e-12, 1e12

_COLUMNS = {4: ("kx", "ky", "re", "im"), 5: ("kx", "ky", "kz", "re", "im")}
_HEADER = struct.Struct("<ii")  # Parboil's: samples and voxels.
_PARBOIL_ARRAYS = ("kx", "ky", "kz", "x", "y", "z", "φ's real part", "φ's imaginary part")
_TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".npy",
    ".npz",
    ".mat",
    ".parquet",
    ".xls",
    ".xz",
    ".zst",
)


def read_scan(path: Path, params: Params) -> Problem[Params]:
    if _is_parboil(path):
        return _read_parboil(path, params)
    table = read_table(path, params, mapped=True)
    columns, notes = _columns(table, path.name, params), list(table.notes)
    if unused := [name for i, name in enumerate(table.names) if i not in columns]:
        notes.append(f"{path.name}: ignored {', '.join(unused)}")
    *places, real, imaginary = (table.values[:, column] for column in columns)
    if len(places) == 3 and not places[2].any():
        notes.append(f"{path.name}: kz is always 0, so the image has two dimensions")
        del places[2]
    scan = Scan(*(empty((len(real), width)) for width in (3, 2, 2)))
    for array, parts in zip(scan, ([*places, 0], (1, 0), (real, imaginary)), strict=True):
        for column, part in zip(array.T, parts, strict=False):
            column[:] = part
    reach = _largest(scan.k)
    _require_range(path.name, len(places) * reach, _largest(scan.data), "value")
    if reach > params.grid / 2 + 1:
        notes.append(
            f"{path.name}: k reaches {reach:g}, and grid={params.grid} resolves only "
            f"{params.grid / 2:g}, so the rest is aliased; use --set grid={2 * round(reach)}"
        )
    elif reach <= np.pi < params.grid / 4:
        notes.append(
            f"{path.name}: k reaches only {reach:g}; it must be in cycles per field of view, "
            f"up to {params.grid / 2:g} for grid={params.grid}"
        )
    return dataclasses.replace(on_grid(scan, len(places), params), notes=tuple(notes))


def _columns(table: Table, file_name: str, params: Params) -> list[int]:
    """By name where the header has them all, and otherwise in order."""
    names = [name.strip().lower() for name in table.names]
    wanted = _COLUMNS[5 if "kz" in names else 4]
    if params.columns is None and set(wanted) <= set(names):
        return [names.index(name) for name in wanted]
    in_order = _COLUMNS.get(len(names), ())
    misplaced = any(a != b and a in _COLUMNS[5] for a, b in zip(names, in_order, strict=False))
    if not in_order or (misplaced and params.columns is None):
        found = ", ".join(table.names) if len(names) <= 8 else f"{len(names):,} in number"
        raise InputError(
            f"{file_name}: the columns are {found}, but a scan needs kx, ky, re, im or "
            "kx, ky, kz, re, im; pick them in that order with --set columns="
        )
    return list(range(len(names)))


def _is_parboil(path: Path) -> bool:
    """It has no signature, so one that is cut short is told from a table by being binary."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(_HEADER.size)
    except OSError:
        return False  # The table reader says why.
    if len(start) == _HEADER.size:
        (first, second), floats = _HEADER.unpack(start), (path.stat().st_size - _HEADER.size) / 4
        if floats == 5 * first + 3 * second:
            return True
        if second in _COLUMNS and floats == first * second:  # Rodinia's binary table.
            return False
    known = path.suffix.lower() in _TABLE_SUFFIXES or start.startswith(
        (b"\x93N", b"PK", b"\x1f\x8b")
    )
    return b"\0" in start and not known


def _read_parboil(path: Path, params: Params) -> Problem[Params]:
    for setting in structs.fields(Params):
        is_set = getattr(params, setting.name) != setting.default
        if is_set and setting.name not in ("iterations", "tolerance", "reconstruct"):
            raise InputError(
                f"--set {setting.encode_name} is for tables; {path.name} is Parboil's input for "
                "Q, which lists its own voxels and has no data to reconstruct from"
            )
    size_bytes = path.stat().st_size
    if size_bytes < _HEADER.size:
        raise InputError(f"{path.name}: cut short within its header; copy the file again")
    samples, voxels = np.fromfile(path, "<i4", 2).tolist()
    counts = f"{samples:,} samples and {voxels:,} voxels"
    if min(samples, voxels) < 1:
        raise InputError(
            f"{path.name}: not a table, nor Parboil's input for Q, as which it has {counts}; "
            "save the samples as CSV, with the columns kx, ky, re, im"
        )
    lengths = [*[samples] * 3, *[voxels] * 3, *[samples] * 2]
    if (need_bytes := _HEADER.size + 4 * sum(lengths)) != size_bytes:
        raise InputError(
            f"{path.name}: {'cut short' if size_bytes < need_bytes else 'too long'}: as Parboil's "
            f"input for Q, its {counts} take {need_bytes:,} bytes, and it has {size_bytes:,}; "
            "copy the file again"
        )
    arrays = np.split(np.memmap(path, "<f4", "r", _HEADER.size), np.cumsum(lengths[:-1]))
    for name, array in zip(_PARBOIL_ARRAYS, arrays, strict=True):
        if not (finite := np.isfinite(array)).all():
            raise InputError(
                f"{path.name}: entry {finite.argmin() + 1:,} of {name} is "
                f"{array[finite.argmin()]}; every value must be a finite number"
            )
    k, positions, phi = (np.stack(arrays[first : first + 3], axis=1) for first in (0, 3, 6))
    turns = sum(_largest(a) * _largest(b) for a, b in zip(arrays[:3], arrays[3:6], strict=True))
    _require_range(path.name, turns, _largest(phi) ** 2, "|φ|²")
    return at_voxels(k, phi, positions, params)


def _largest(values: np.ndarray) -> float:
    return max(abs(float(values.min())), abs(float(values.max())))


def _require_range(file_name: str, turns: float, weight: float, what: str) -> None:
    if turns > MOST_TURNS:
        raise InputError(
            f"{file_name}: k·x may reach {turns:.3g} turns, and float32 loses the phase beyond "
            f"{MOST_TURNS:,}; give k in cycles per field of view"
        )
    if weight > GREATEST_WEIGHT or 0 < weight < LEAST_WEIGHT:
        raise InputError(
            f"{file_name}: the largest {what} is {weight:.3g}, and float32 sums need it to be from "
            f"{LEAST_WEIGHT:g} to {GREATEST_WEIGHT:g}; rescale the samples"
        )
