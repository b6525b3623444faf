"""One pass over the rows of a text table, filling an array that is allocated once."""

from collections.abc import Sequence

import numpy as np

from ...system.errors import InputError
from ...system.memory import require_host_memory
from . import wording
from .blocks import blocks
from .cells import Decimal
from .census import Census
from .convert import convert_column, convert_plain
from .encoding import TextFile
from .layout import Layout
from .rows import Row


class Body:
    """Keeps the rows whose `columns` are all numbers, and takes a census of `watched`."""

    def __init__(
        self,
        file: TextFile,
        layout: Layout,
        decimal: Decimal,
        columns: Sequence[int],
        watched: Sequence[int],
        drop: bool,
    ) -> None:
        self._file, self._layout, self._decimal, self._drop = file, layout, decimal, drop
        self._columns = np.array(columns, np.intp)
        self._watched = np.array(sorted(watched), np.intp)
        # A row takes a line, and at least a character a cell.
        most_rows = min(
            layout.last_line - layout.first_line + 1, file.chars // layout.least_width + 1
        )
        shape = (max(most_rows, 0), len(columns))
        require_host_memory(4 * shape[0] * shape[1], f"{file.name} ({shape[0]:,} rows)")
        self._values = np.empty(shape, np.float64)
        self._kept = 0
        self.census = Census(layout.width)
        self.dropped = 0
        self.first_dropped_line = 0
        self.repeated_headers = 0
        self.comment_lines = 0

    @property
    def values(self) -> np.ndarray:
        return self._values[: self._kept]

    def read(self) -> None:
        layout = self._layout
        text_columns = sorted(set(range(layout.width)) - {*layout.numeric, *self._columns.tolist()})
        for block in blocks(self._file, layout):
            plain = convert_plain(block.lines, layout, self._decimal, text_columns)
            if plain is not None:
                self.census.add_plain(plain, text_columns)
                self._keep(plain[:, self._columns])
            elif rows := [row for row in block.rows() if self._admit(row)]:
                self._convert(rows)
            self.comment_lines = block.splitter.comment_lines

    def _admit(self, row: Row) -> bool:
        """Whether the row is data. One that differs only by trailing separators is evened out."""
        layout, cells = self._layout, row.cells
        if (
            layout.header
            and cells[0].strip() in ("", layout.header[0])
            and row.filled == layout.header
        ):
            self.repeated_headers += 1
            return False
        if len(cells) == layout.width:
            return True
        if len(cells) >= layout.least_width and row.filled_width <= layout.width:
            cells[:] = cells[: layout.width] + [""] * (layout.width - len(cells))
            return True
        # No cell of a short row can be trusted: any one of them may be the one left out.
        short = len(cells) < layout.least_width
        if short and self._drop:
            self._count_dropped(1, row.line)
            return False
        advice = wording.DROP_HINT if short else "put quotes round a cell that holds the separator"
        raise InputError(
            f"{self._file.name} line {row.line}: {wording.quote(layout.separator.join(cells))} has "
            f"{wording.count(len(cells), 'cell')}, and the other rows have {layout.least_width}; "
            f"correct it, or {advice}"
        )

    def _convert(self, rows: list[Row]) -> None:
        by_column = list(zip(*(row.cells for row in rows), strict=True))
        values = np.empty((len(rows), len(self._watched)))
        kinds = np.empty(values.shape, np.uint8)
        for place, column in enumerate(self._watched):
            values[:, place], kinds[:, place] = convert_column(by_column[column], self._decimal)
        self.census.add(rows, self._watched, values, kinds)
        values = values[:, np.searchsorted(self._watched, self._columns)]
        gaps = np.isnan(values).any(axis=1)
        if gaps.any():
            self._count_dropped(int(gaps.sum()), rows[int(gaps.argmax())].line)
        self._keep(values[~gaps])

    def _keep(self, values: np.ndarray) -> None:
        self._values[self._kept : self._kept + len(values)] = values
        self._kept += len(values)

    def _count_dropped(self, rows: int, line: int) -> None:
        self.dropped += rows
        self.first_dropped_line = min(self.first_dropped_line or line, line)
