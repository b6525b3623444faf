"""What is counted in a user's file: a picture's levels, an array's elements, or its own bytes."""

from pathlib import Path

import numpy as np

from crosskernel.kit import (
    InputError,
    TableParams,
    empty,
    faults_named,
    is_image,
    listing,
    read_array,
    read_image,
    read_table,
)

_CHANNELS = ("red", "green", "blue")
_RAW = "--set raw=true counts the file's own bytes"


def read_values(path: Path, raw: bool, channel: str) -> tuple[np.ndarray, tuple[str, ...]]:
    """The values as a flat array of bytes, and a note if they are not the file's own."""
    picture = not raw and is_image(path)
    if channel != "all" and not picture:
        raise InputError(f"{path.name}: channel={channel} is only for the levels of a picture")
    if picture:
        values, what = read_image(path), "the picture's levels"
        if values.ndim == 3 and channel == "all":
            what = "the red, green and blue levels together (--set channel= chooses one)"
        elif values.ndim == 3:
            values, what = values[..., _CHANNELS.index(channel)], f"the {channel} levels"
    elif not raw and path.suffix.lower() in (".npy", ".npz"):
        values, what = read_array(path), "the array's elements"
    elif not raw and path.suffix.lower() == ".parquet":  # As which a DataFrame arrives.
        table = read_table(path, TableParams(), dtype=None)
        values, what = table.values, f"the cells of {listing(table.names)}"
    else:
        return _own_bytes(path), ()
    return _as_bytes(values.ravel(), path), (f"{path.name}: counted {what}; {_RAW}",)


def _own_bytes(path: Path) -> np.ndarray:
    with faults_named(path), path.open("rb") as file:
        values = empty(path.stat().st_size, "uint8")
        if not (count := file.readinto(values.data)):
            raise InputError(f"{path.name}: the file is empty")
    return values[:count]


def _as_bytes(values: np.ndarray, path: Path) -> np.ndarray:
    if not values.size or values.dtype.kind not in "biuf":
        raise InputError(f"{path.name}: holds no real numbers; {_RAW}")
    with np.errstate(invalid="ignore"):
        narrow = values.astype(np.uint8, copy=False)
    if (lost := narrow != values).any():
        raise InputError(
            f"{path.name}: holds {values[lost.argmax()]!s}, and the bins are the whole numbers "
            f"from 0 to 255; save it with 8 bits a value, or {_RAW}"
        )
    return narrow
