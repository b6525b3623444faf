"""Which neighbouring voxels the prior pulls together."""

from pathlib import Path

import numpy as np

from crosskernel.kit import InputError, format_shape, is_image, read_array, read_image, read_table

ANATOMY = "anatomy"  # The prior of a case that brings its own reference image.


def links_of(
    prior: str, shape: tuple[int, ...], edge: float, anatomy: np.ndarray | None
) -> np.ndarray:
    """For each axis, 1 where W takes the difference between a voxel and the next, and else 0."""
    if prior == "differences":
        reference = np.zeros(shape)
    elif prior == ANATOMY and anatomy is not None:
        reference = anatomy
    else:
        reference = _read_reference(prior, shape)
    steps = [np.diff(reference, axis=axis, append=np.inf) for axis in range(len(shape))]
    return (np.abs(steps) <= edge * np.ptp(reference)).astype(np.uint8)


def _read_reference(prior: str, shape: tuple[int, ...]) -> np.ndarray:
    path = Path(prior)
    if not path.is_file():
        raise InputError(f'--set prior={prior}: not "identity", "differences" or an existing file')
    if path.suffix.lower() in (".npy", ".npz", ".mat", ".h5", ".hdf5"):
        values = read_array(path)
    elif is_image(path):
        values = np.atleast_3d(read_image(path)).mean(axis=2)
    else:
        values = read_table(path).values
    if values.shape != shape:
        raise InputError(
            f"{path.name}: the reference image is {format_shape(values.shape) or 'one value'}, "
            f"but the grid is {format_shape(shape)}; resample it, or change --set grid"
        )
    if values.dtype.kind not in "biufc" or not np.isfinite(values).all():
        raise InputError(f"{path.name}: the reference image must hold finite numbers only")
    return np.asarray(np.abs(values) if values.dtype.kind == "c" else values, np.float64)
