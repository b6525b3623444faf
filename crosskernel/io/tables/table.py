"""A table before and after its data is selected, and the settings that say how to read it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct

from ..pictures import Depth


class TableParams(Struct, frozen=True, kw_only=True):
    """The `--set` parameters of a workload that reads tables. None means: detect it."""

    columns: str | None = None  # Names, or numbers from 1: "a,b", "2-", "7-8".
    missing: Literal["refuse", "drop"] = "refuse"  # Rows with an empty or non-finite cell.
    header: bool | None = None
    separator: str | None = None  # One character, or comma, semicolon, tab, pipe or blank.
    decimal: Literal["point", "comma", ".", ","] | None = None
    encoding: str | None = None
    array: str | None = None  # Which array or sheet, of a file that holds several.
    skip: Annotated[int, Meta(ge=0)] | None = None  # Lines above the header or the first row.

    @property
    def decimal_mark(self) -> str:
        """Empty if it is to be detected."""
        return {None: "", "point": ".", "comma": ","}.get(self.decimal, str(self.decimal))


@dataclass(frozen=True, eq=False)
class Table:
    """At least one row and one column, and every value finite."""

    values: np.ndarray  # Rows × columns, C-contiguous, in native byte order.
    names: tuple[str, ...]  # A column with no name is called by its number in the file, from 1.
    notes: tuple[str, ...] = ()  # What was left out. They go into records, so name no folder.
    image_shape: tuple[int, int] | None = None  # Height and width, if the rows are pixels.
    depth: Depth | None = None  # Of a picture of more than 8 bits, for `write_image`.
    dropped: Sequence[int] | np.ndarray = ()  # Positions in `whole()`.
    source: Callable[[], Any] | None = None
    rounded: str | None = None  # A whole number of the file that float64 has changed, if any.

    @property
    def kept(self) -> np.ndarray:
        """For each row of `values`, its position in `whole()`."""
        dropped = np.asarray(self.dropped, np.intp)
        return np.delete(np.arange(len(self.values) + len(dropped)), dropped)

    def whole(self) -> Any:
        """Every row and column of the input, as a DataFrame. Cells of text stay as written."""
        import pandas as pd

        return self.source() if self.source else pd.DataFrame(self.values, columns=self.names)


@dataclass(frozen=True, eq=False)
class Cells:
    """Every cell of a file, whatever its format."""

    values: np.ndarray  # Rows × columns, with NaN where a cell is no number.
    names: Sequence[str]
    whole: Callable[[], Any]
    kinds: np.ndarray | None = None  # Each cell's `Kind`, unless all are numbers.
    lines: np.ndarray | None = None  # Where each row starts, in a text.
    types: Sequence[np.dtype | None] = ()  # By column, in a file of typed columns. None is text.
    index_columns: int = 0  # How many leading columns the file itself calls its index.
    notes: list[str] = field(default_factory=list)
