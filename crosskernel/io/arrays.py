"""Writing results as arrays and as CSV."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..system.files import replacing

ARRAY_SUFFIXES = (".npy", ".csv")


def as_spreadsheet_text(text: str) -> str:
    """A spreadsheet would run a name such as "=1+1". An apostrophe keeps it text."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def write_array(path: Path, values: np.ndarray) -> None:
    """As `.npy`, or else as CSV with the fewest digits that give each value back."""
    if values.dtype.name == "bfloat16":  # Neither format has it, and float32 holds it exactly.
        values = values.astype(np.float32)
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
