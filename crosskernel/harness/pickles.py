"""Carrying objects between a run and its own workers. A mapped array goes as its place."""

import io
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from ..core.files import replacing
from ..core.mapped import open_place, place_of


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        place = place_of(value) if isinstance(value, np.ndarray) else None
        return (open_place, place) if place else NotImplemented


def save(value: object, path: Path) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        _Pickler(file, pickle.HIGHEST_PROTOCOL).dump(value)


def dumps(value: object) -> bytes:
    file = io.BytesIO()
    _Pickler(file, pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()


def load(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)
