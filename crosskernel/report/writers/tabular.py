"""A document's table as CSV."""

import csv
import io

from ..document import Table
from ..spreadsheet import cell_text


def table_csv(table: Table) -> str:
    """Each column as shown, marks included, then its details and its unrounded values if any."""
    columns: list[tuple[str, list[str | float | None]]] = []
    for index, column in enumerate(table.columns):
        cells = [line.cells[index] for line in table.lines]
        columns.append((column.heading, [cell.text for cell in cells]))
        if any(cell.detail for cell in cells):
            heading = f"{column.heading} ({column.detail or 'detail'})"
            columns.append((heading, [cell.detail for cell in cells]))
        if any(cell.value is not None for cell in cells):
            heading = f"{column.heading} [{column.unit or 'value'}]"
            columns.append((heading, [cell.value for cell in cells]))
    if any(line.remarks for line in table.lines):
        columns.append(("Remarks", [" ".join(line.remarks) for line in table.lines]))
    file = io.StringIO()
    rows = zip(*([heading, *values] for heading, values in columns), strict=True)
    csv.writer(file).writerows(map(cell_text, row) for row in rows)
    return "\ufeff" + file.getvalue()  # Without the mark, Excel misreads µ and ≈.
