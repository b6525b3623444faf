"""Narrowing points to float32 about their middle, and taking results back to the user's table."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...system.errors import InputError
from ...system.mapped import place_of
from ...system.memory import require_host_memory
from ..arrays import as_spreadsheet_text, write_csv
from .table import Table

_SAMPLED_ROWS = 4096
_BLOCK_CELLS = 1 << 18
_FAR = 4  # A column moves if it lies this many spreads from 0. A nearer one would gain little.
_FORMULA = re.compile(r"\s*(=|[-+@].*[(|!])")  # Not "-1.5" or "+44 20", which must stay as written.


@dataclass(frozen=True, eq=False)
class Centred:
    """A table, and the origin from which float32 measures its rows.

    Unix times and map coordinates spend float32's seven digits on what all rows have in common.
    """

    table: Table
    origin: np.ndarray  # 0 in the columns that are near 0 anyway.

    @classmethod
    def of(cls, table: Table) -> "Centred":
        values = table.values
        sample = np.sort(values[:: len(values) // _SAMPLED_ROWS + 1], axis=0)
        sample = sample.astype(np.int64 if values.dtype == np.int64 else np.float64)
        low, middle, high = (sample[len(sample) * percent // 100] for percent in (1, 50, 99))
        is_far = abs(middle / _FAR) > high.astype(np.float64) - low
        stays_on_disk = values.dtype == np.float32 and place_of(values) is not None
        return cls(table, np.where(is_far & (not stays_on_disk), middle, 0))

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process has no use for the user's table, and gets None in its place."""
        return type(None), ()

    def moved(self, rows: Any = slice(None)) -> np.ndarray:
        """Those rows, from the origin, in float64."""
        return (self.table.values[rows] - self.origin).astype(np.float64, copy=False)

    def narrowed(self) -> np.ndarray:
        """Every row, from the origin, in float32."""
        values = self.table.values
        if values.dtype == np.float32 and not self.origin.any():
            return values
        require_host_memory(4 * values.size, f"a table of {len(values):,} rows")
        points = np.empty(values.shape, np.float32)
        try:
            with np.errstate(over="raise"):
                for rows in self.blocks():
                    points[rows] = self.moved(rows)
        except FloatingPointError:
            raise InputError("some values are too large for float32; rescale the data") from None
        return points

    def blocks(self, width: int = 1) -> list[slice]:
        """Runs of rows, so that temporaries of `width` times their size stay small."""
        count, columns = self.table.values.shape
        step = max(1, _BLOCK_CELLS // (columns * width))
        return [slice(first, first + step) for first in range(0, count, step)]

    def too_coarse(self, what: str) -> InputError:
        """For a result that float32 is found to have changed."""
        return InputError(
            f"float32 cannot tell {what} apart: even centred, the data spans too much beside "
            "their distances; solve each far-apart part on its own, or leave out the outliers"
        )


def by_input_row(table: Table, values: np.ndarray, gap: float) -> np.ndarray:
    """A result for each kept row, spread over the input's rows, with `gap` for the dropped ones."""
    spread = np.full((len(values) + len(table.dropped), *values.shape[1:]), gap, values.dtype)
    spread[table.kept] = values
    return spread


def write_joined(path: Path, table: Table, results: Mapping[str, np.ndarray]) -> None:
    """As CSV: every row and column of the input, then each result, empty where a row was dropped.

    A result of rows × k repeats each kept row k times.
    """
    whole = table.whole()
    header = list(map(str, whole.columns))
    for name in results:
        header.append(
            next(new for n in range(len(header) + 1) if (new := name + "_" * n) not in header)
        )
    columns = [_as_written(whole.iloc[:, i]) for i in range(whole.shape[1])]
    own = [result.reshape(len(result), -1) for result in results.values()]
    places = by_input_row(table, np.arange(len(table.values)), -1).tolist()
    blank = [[""] * len(own)]
    rows = (
        [*cells, *added]
        for cells, place in zip(zip(*columns, strict=True), places, strict=True)
        for added in (blank if place < 0 else zip(*(one[place] for one in own), strict=True))
    )
    write_csv(path, header, rows, map("".join, columns))


def _as_written(column: Any) -> list[str]:
    cells = column.astype(str).where(column.notna(), "").tolist()
    return [as_spreadsheet_text(cell) if _FORMULA.match(cell) else cell for cell in cells]
