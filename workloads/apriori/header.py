"""Telling titles and a header from the baskets below them."""

import re

import numpy as np

from crosskernel.kit import InputError, counted, quote

from .cells import Cells, tally

# What a column is called, in lower case with single blanks between its words.
_NUMBER = r"( ?(id|no|nr|num|number|key|code|#))?"
INDEX = re.compile(r"|unnamed 0.*|index|#")
BASKET = re.compile(
    rf"(order|trans(action)?|txn?|invoice|basket|receipt|cart|bill|ticket){_NUMBER}|tid"
)
OWNER = re.compile(rf"(customer|client|member|user|session|visit){_NUMBER}|id")
ITEM = re.compile(
    r"(item|product|article|sku|stock|good)s?( ?(id|no|number|code|name|description|list))?"
    r"|description"
)
YES, NO = r"1|true|t|yes|y|x|wahr|vrai", r"0|false|f|no|n|\?|falsch|faux"
ENOUGH_ROWS = 10  # In fewer, a row or a column may look special by chance.


def plain(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|#", name.lower()))


def take_header(
    cells: Cells, header: bool | None, has_skip: bool, notes: list[str]
) -> tuple[list[str] | None, Cells]:
    """The columns' names, if there are any, and the rows below them."""
    if header is not None:
        return (cells.row(0), cells.below(1)) if header else (None, cells)
    # A row is strange if nothing in it is seen again, as is true of a title and most headers.
    strange = np.ones(len(cells), bool)
    strange[cells.rows[(tally(cells.codes, len(cells.words)) > 1)[cells.codes]]] = False
    if len(cells) >= ENOUGH_ROWS and strange[-1] and not strange[1:-1].any():
        notes.append(
            f"{cells.source} line {cells.lines[-1]}: counted as a basket, though nothing in it is "
            "in another; delete it if it is a footer"
        )
    titles = int(np.argmin(strange & (tally(cells.rows, len(cells)) == 1)))
    table = cells.below(titles) if titles else cells
    if _is_header(table, bool(strange[titles])):
        above = f", and ignored {counted(titles, 'line')} above it" if titles else ""
        notes.append(f"{cells.source}: took line {table.lines[0]} for a header{above}")
        return table.row(0), table.below(1)
    leading = int(np.argmin(strange))
    if leading and not has_skip:
        stands_out = len(cells) >= ENOUGH_ROWS and not strange[leading:-1].any()
        gaps = np.flatnonzero(np.diff(cells.lines) > 1)
        if stands_out or (titles and gaps.tolist() == [titles - 1]):
            raise _doubt(cells, "is in no other basket", int(cells.lines[leading - 1]))
        notes.append(str(_doubt(cells, "was counted as a basket", int(cells.lines[0]))))
    return None, cells


def _is_header(table: Cells, is_strange: bool) -> bool:
    names, body = table.row(0), table.below(1)
    named = [name for name in names if name]
    known = sum(any(p.fullmatch(plain(n)) for p in (BASKET, OWNER, ITEM)) for n in named)
    if is_strange and (known > 1 or (known and len(body) and table.is_rectangle)):
        return len(named) > 1 or plain(named[0]) in ("items", "products")
    if not len(body):
        return False
    numbers = _numbering(names)
    if numbers and is_strange and len(table) > 2 and not table.matching(r"\d+")[body.codes].all():
        return True
    if names[0] == "" and table.is_rectangle:  # Beside an index, as pandas and R write one.
        index = body.column(0)
        is_index = table.matching(r"\d+")[index].all() or len(set(index)) == len(index)
        if is_index and len(index) > 0.9 * len(body):
            return True
    if len(named) < 2 or not table.is_rectangle:
        return False
    is_flag = table.matching(f"{YES}|{NO}")
    if not is_flag[table.codes[table.rows == 0]].all() and len(set(named)) == len(named):
        flags = is_flag[body.codes]
        if flags.mean() > 0.6 and (is_strange or numbers or flags.all()):
            return True
    has_digit = table.matching(r".*\d.*")
    if is_strange and table.width == 2 and not has_digit[table.codes[:2]].any():
        return any(has_digit[body.column(index)].all() for index in (0, 1))
    if len(body.codes) < len(body) * body.width and len(named) == len(names):
        if names == list(map(str, range(len(names)))):
            raise _doubt(table, "numbers the columns as pandas does", int(table.lines[0]))
        if len(body) >= ENOUGH_ROWS and (table.codes[body.columns] == body.codes).all():
            raise _doubt(table, "names every column's only item", int(table.lines[0]))
    return False


def _numbering(names: list[str]) -> bool:
    """Whether they end as 0, 1, 2 or "Item 1", "Item 2" do, after at most two other names."""
    parts = [re.fullmatch(r"(\D*)(\d{1,9})", name) for name in names]
    first = next((i for i, part in enumerate(parts[:3]) if part and int(part[2]) < 2), None)
    if first is None or len(parts) - first < 2:
        return False
    steps = {part and (part[1], int(part[2]) - i) for i, part in enumerate(parts[first:])}
    return len(steps) == 1


def _doubt(cells: Cells, why: str, last_line: int) -> InputError:
    shown = quote(" ".join(filter(None, cells.row(0))))
    return InputError(
        f"{cells.source} line {cells.lines[0]}: {shown} {why}; use --set skip={last_line} if it is "
        "a title, header=true if it names the columns, or header=false if it is a basket"
    )
