"""A user's sparse matrix, and the vector that it multiplies."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from scipy import sparse

from crosskernel.kit import (
    MAX_ELEMENTS,
    InputError,
    TableParams,
    counted,
    faults_named,
    format_shape,
    read_array,
    read_table,
    require_host_memory,
)

from .matrix_market import read_matrix_market

_ARRAY_SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".hdf5")
_BYTES_PER_ROW = 48  # And per column: the starts, x, y, and the oracle's copies of them.


def read_operands(
    paths: Sequence[Path], params: TableParams, dtype: str
) -> tuple[sparse.csr_array, np.ndarray, tuple[str, ...]]:
    """The matrix, x, and notes on them."""
    if len(paths) not in (1, 2):
        raise InputError(
            f"spmv takes a matrix and optionally a vector, and was given {len(paths)} files"
        )
    matrix, notes = _read_matrix(paths[0], params)
    width = matrix.shape[1]
    x, more = _read_vector(paths[1], params, width) if paths[1:] else (np.ones(width), ())
    with np.errstate(over="ignore"):
        narrow = matrix.astype(dtype), x.astype(dtype)
    for path, values, held in ((paths[0], matrix.data, narrow[0].data), (paths[-1], x, narrow[1])):
        # A subnormal float32 is lost too, since kernels on a GPU take it for zero.
        lost = (values != 0) & (np.abs(held) < np.finfo(dtype).tiny) & (dtype != "float64")
        if (lost := lost | np.isinf(held)).any():
            raise InputError(
                f"{path.name}: {dtype} cannot hold {values[lost.argmax()]}; use --dtype=float64"
            )
    if (overflows := np.isinf(abs(narrow[0]) @ np.abs(narrow[1]))).any():
        raise InputError(
            f"{paths[0].name}, row {overflows.argmax() + 1}: the sum of its terms overflows "
            f"{dtype}; scale the matrix down"
        )
    return *narrow, (*notes, *more)


def _read_matrix(path: Path, params: TableParams) -> tuple[sparse.csr_array, tuple[str, ...]]:
    """In float64, with each row's columns ascending, and none twice."""
    with faults_named(path):
        stored = _load(path, params)
        if stored.ndim != 2 or 0 in stored.shape:
            raise InputError(f"{path.name}: its shape is {stored.shape}, which is no matrix")
        if stored.dtype.kind not in "biuf":
            raise InputError(f"{path.name}: holds {stored.dtype}, and spmv takes real numbers")
        what = f"{path.name} ({format_shape(stored.shape)})"
        if max(stored.shape) > MAX_ELEMENTS:
            raise InputError(f"{what} is too large: kernels index with 32 bits")
        require_host_memory(_BYTES_PER_ROW * sum(stored.shape), what)
        entries = sparse.coo_array(stored if sparse.issparse(stored) else stored.astype(np.float64))
        entries.data = entries.data.astype(np.float64)  # Before repeats are added, which may wrap.
        matrix = entries.tocsr()
    if not (finite := np.isfinite(entries.data)).all():
        at = finite.argmin()
        raise InputError(
            f"{path.name}, row {entries.row[at] + 1}, column {entries.col[at] + 1}: "
            f"{entries.data[at]} is not a finite number"
        )
    repeats = entries.nnz - matrix.nnz
    note = f"{path.name}: {counted(repeats, 'repeat')} of a row and column, added to the first"
    if not matrix.nnz:  # A device array cannot be empty, so store one zero.
        matrix = sparse.csr_array(([0.0], ([0], [0])), matrix.shape)
    return matrix, (note,) if repeats else ()


def _load(path: Path, params: TableParams) -> Any:
    if path.suffix.lower() not in _ARRAY_SUFFIXES:
        return read_matrix_market(path, params.encoding)
    if path.suffix.lower() == ".npz":
        with ZipFile(path) as archive:
            if {"format.npy", "shape.npy", "data.npy"} < set(archive.namelist()):
                require_host_memory(sum(part.file_size for part in archive.filelist), path.name)
                stored = sparse.load_npz(path)
                if hasattr(stored, "check_format"):  # Loading does not look at the indices.
                    stored.check_format(full_check=True)
                return stored
    return read_array(path, params.array)


def _read_vector(path: Path, params: TableParams, width: int) -> tuple[np.ndarray, tuple[str, ...]]:
    if ".mtx" in map(str.lower, path.suffixes):
        values, notes = _read_matrix(path, params)
    else:
        table = read_table(path, params, dtype="float64")
        values, notes = table.values, table.notes
    if values.shape not in ((width, 1), (1, width)):
        raise InputError(
            f"{path.name}: holds {format_shape(values.shape)} numbers, but the matrix has "
            f"{counted(width, 'column')}; x must be one row or one column of that length"
        )
    return (values.toarray() if sparse.issparse(values) else values).ravel(), notes
