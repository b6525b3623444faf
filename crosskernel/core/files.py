"""What readers and writers of files share. A file is written whole or not at all."""

import csv
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from .errors import InputError

ARRAY_SUFFIXES = (".npy", ".csv")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path`, with its suffix, that replaces it if the block succeeds."""
    draft = path.with_name(f".{path.stem}.{os.getpid()}.draft{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        if error.errno and str(error.filename or draft) == str(draft):
            error.filename = str(path)  # A failed write names no file, or else only the draft.
        raise
    finally:
        draft.unlink(missing_ok=True)


def require_plain_file(path: Path) -> None:
    """For a reader that makes several passes."""
    if path.is_dir():
        raise InputError(f"{path}: a folder, not a file; name a file inside it")
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: a pipe or a device, which cannot be reread; save it to a file")


def as_spreadsheet_text(text: str) -> str:
    """A spreadsheet would run a name such as "=1+1". An apostrophe keeps it text."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def write_array(path: Path, values: np.ndarray) -> None:
    """As `.npy`, or else as CSV with the fewest digits that give each value back."""
    with replacing(path) as draft, draft.open("wb") as file:
        if path.suffix.lower() == ".npy":
            # Given a real file, NumPy writes it from C, and loses the reason for a failure.
            np.save(SimpleNamespace(write=file.write), values, allow_pickle=False)
        else:
            np.savetxt(file, values, fmt="%s", delimiter=",")


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """As `.npz`."""
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def write_csv(
    path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]], names: Iterable[str] = ()
) -> None:
    """For a spreadsheet. `names` is any text in the rows, already `as_spreadsheet_text`.

    Excel garbles anything but ASCII unless the file starts with a byte order mark.
    """
    encoding = "ascii" if all(map(str.isascii, (*header, *names))) else "utf-8-sig"
    with replacing(path) as draft, draft.open("w", newline="", encoding=encoding) as text:
        table = csv.writer(text)
        table.writerow(map(as_spreadsheet_text, header))
        table.writerows(rows)
