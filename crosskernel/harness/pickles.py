"""Files that carry objects between a run and its own workers."""

import pickle
from pathlib import Path
from typing import Any


def save(value: object, path: Path) -> None:
    with path.open("wb") as file:
        pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)


def load(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)
