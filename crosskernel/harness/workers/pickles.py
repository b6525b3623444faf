"""Pickling values between a run and its workers. A memory-mapped array is not copied."""

import io
import pickle
from pathlib import Path
from typing import IO, Any

import cloudpickle
import numpy as np

from ...system.mapped import open_place, place_of
from ...system.modules import add_packages, packages


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        place = place_of(value) if isinstance(value, np.ndarray) else None
        return (open_place, place) if place else super().reducer_override(value)


def save(value: object, path: Path) -> None:
    with path.open("wb") as file:
        _write(value, file)


def dumps(value: object) -> bytes:
    _write(value, file := io.BytesIO())
    return file.getvalue()


def load(saved: Path | bytes) -> Any:
    with saved.open("rb") if isinstance(saved, Path) else io.BytesIO(saved) as file:
        add_packages(pickle.load(file))
        return pickle.load(file)


def _write(value: object, file: IO[bytes]) -> None:
    """The folders that are packages here go first, since the value may hold their classes."""
    pickle.dump(packages(), file)
    _Pickler(file, pickle.HIGHEST_PROTOCOL).dump(value)
