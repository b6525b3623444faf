"""Writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

ARRAY_SUFFIXES = (".npy", ".csv")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path`, with its suffix, that replaces it if the block succeeds."""
    draft = path.with_name(f".{path.stem}.{os.getpid()}.draft{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_array(path: Path, values: np.ndarray) -> None:
    """As `.npy`, or else as CSV with the fewest digits that give each value back."""
    with replacing(path) as draft, draft.open("wb") as file:
        if path.suffix.lower() == ".npy":
            np.save(file, values)
        else:
            np.savetxt(file, values, fmt="%s", delimiter=",")
