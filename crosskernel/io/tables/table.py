"""A table that has been read, and the settings that say how to read it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct


@dataclass(frozen=True, eq=False)
class Table:
    """At least one row and one column, and every value finite."""

    values: np.ndarray  # Rows × columns of C-contiguous native float32.
    names: tuple[str, ...]  # A column with no name is called by its number in the file, from 1.
    notes: tuple[str, ...] = ()  # What was left out. They go into records, so name no folder.
    image_shape: tuple[int, int] | None = None  # Height and width, if the rows are pixels.
    rows: np.ndarray | None = None
    source: Callable[[], Any] | None = None

    @property
    def kept(self) -> np.ndarray:
        """For each row of `values`, its position in `whole()`."""
        return np.arange(len(self.values)) if self.rows is None else self.rows

    def whole(self) -> Any:
        """Every row and column of the input, as a DataFrame. Cells of text stay as written."""
        import pandas as pd

        return self.source() if self.source else pd.DataFrame(self.values, columns=self.names)


class TableParams(Struct, frozen=True, kw_only=True):
    """The `--set` parameters of a workload that reads tables. None means: detect it."""

    columns: str | None = None  # Names, or numbers from 1: "a,b", "2-", "7-8".
    missing: Literal["refuse", "drop"] = "refuse"  # Rows with an empty or non-finite cell.
    header: bool | None = None
    separator: str | None = None  # One character, or comma, semicolon, tab, pipe or blank.
    decimal: Literal["point", "comma", ".", ","] | None = None
    encoding: str | None = None
    array: str | None = None  # Which array of an .npz.
    skip: Annotated[int, Meta(ge=0)] | None = None  # Lines above the header or the first row.
