"""The three ways in which a table holds baskets, and telling which one a file uses."""

import re
from dataclasses import replace

import numpy as np

from crosskernel.kit import InputError, counted, listing, pick_columns, quote

from .cells import BLANK, Cells, split, tally
from .header import BASKET, ENOUGH_ROWS, INDEX, ITEM, NO, OWNER, YES, plain
from .inputs import Params

_AS_BASKETS = "or layout=baskets if each row is a basket"
# What a cell beside the items looks like, and how many different ones must be seen.
_REMARKS = {
    "dates or times": (r"\d{1,4}([-/.])\d\d?\1\d{1,4}([ T].*)?|\d\d?:\d\d(:\d\d)?", 1),
    "amounts": (r"[$€£]?-?\d+[.,]\d\d?( ?€)?", ENOUGH_ROWS),
    "free text": (r"\S+( \S+){2,}", 3),
}
_SAMPLED_CELLS = 1 << 16


def as_baskets(cells: Cells, header: list[str] | None, params: Params, notes: list[str]) -> Cells:
    """Cells in which each row is a basket, and each word an item."""
    names = [name or str(i + 1) for i, name in enumerate(header or [""] * cells.width)]
    if params.columns is not None:
        picked = pick_columns(params.columns, names, cells.source)
    else:
        picked = np.flatnonzero(tally(cells.columns, cells.width)).tolist()
        labels = [i for i in picked[:-1] if _labels_rows(cells, header, i, params)]
        if labels:
            listed = listing([quote(names[i]) for i in labels])
            notes.append(f"{cells.source}: ignored the index column {listed}")
            picked = [i for i in picked if i not in labels]
    whole, cells = cells, cells.only(np.isin(np.arange(cells.width), picked)[cells.columns])
    layout = params.layout
    if layout == "one-hot" or (layout is None and _is_one_hot(cells, header, len(picked))):
        notes.append(f"{cells.source}: read as a column for each item")
        return _from_one_hot(cells, names, quantities=layout is not None)
    if layout != "baskets" and (pair := _order_and_item(cells, header, names, picked, params)):
        order, item = (quote(names[i]) for i in pair)
        notes.append(f"{cells.source}: read as an item on each row: {item}, grouped by {order}")
        return _grouped(whole, names, *pair)
    if layout is None and params.columns is None and len(picked) > 1:
        _refuse_remarks(cells)
    return _lists_opened(cells, notes) if len(picked) == 1 and not params.separator else cells


def _labels_rows(cells: Cells, header: list[str] | None, index: int, params: Params) -> bool:
    """Whether the column numbers the baskets, or counts their items."""
    if header is None and (index or params.layout in ("baskets", "items")):
        return False
    name = plain(header[index]) if header else None
    if name in ("item s", "count", "size"):
        sizes = np.bincount(cells.rows[cells.columns > index], minlength=len(cells))
        return [cells.words[code] for code in cells.column(index)] == list(map(str, sizes))
    named = name is not None and any(p.fullmatch(name) for p in (INDEX, BASKET, OWNER))
    if index and not named:
        return False
    if name is not None and INDEX.fullmatch(name) and not index and cells.width > 2:
        return True  # Even with repeats, as after joining tables.
    column = cells.column(index)
    if len(np.unique(column)) < len(cells):
        return False
    if named or (header and cells.matching(f"{YES}|{NO}")[cells.codes[cells.columns > 0]].all()):
        return True
    parts = [re.fullmatch(r"(\D*)(\d{1,18})", cells.words[code]) for code in column]
    numbers = [(part[1], int(part[2]) - row) if part else None for row, part in enumerate(parts)]
    return len(cells) >= ENOUGH_ROWS and len(set(numbers)) == 1 and numbers[0] is not None


def _refuse_remarks(cells: Cells) -> None:
    """Refuse if the rows start or end with a kind of cell that is hardly found elsewhere."""
    rows, codes = cells.rows[:_SAMPLED_CELLS], cells.codes[:_SAMPLED_CELLS]
    seen, codes, counts = np.unique(codes, return_inverse=True, return_counts=True)
    sample = replace(cells, words=[cells.words[code] for code in seen])
    kinds = [(kind, sample.matching(form), 0.25, n) for kind, (form, n) in _REMARKS.items()]
    kinds.append(("labels that never recur", counts == 1, 0.95, ENOUGH_ROWS))
    is_first, is_last = np.diff(rows, prepend=-1) > 0, np.diff(rows, append=len(cells)) > 0
    for verb, edge in (("start", is_first & ~is_last), ("end", is_last & ~is_first)):
        if edge.sum() < ENOUGH_ROWS:
            continue
        for kind, is_kind, least_share, least_distinct in kinds:
            found = edge & is_kind[codes]
            if (
                found.sum() >= least_share * edge.sum()
                and len(np.unique(codes[found])) >= least_distinct
                and is_kind[codes[~edge & ~(is_first & is_last)]].mean() < 0.01
            ):
                at = found.argmax()
                raise InputError(
                    f"{cells.source} line {cells.lines[rows[at]]}: rows {verb} with {kind}, such "
                    f"as {quote(sample.words[codes[at]])}, unlike the items; remove those cells or "
                    "choose the items with --set columns=, or use layout=baskets if they are items"
                )


def _is_one_hot(cells: Cells, header: list[str] | None, width: int) -> bool:
    if width < (2 if header else 3) or not (header or cells.is_rectangle):
        return False
    flags = cells.matching(f"{YES}|{NO}")[cells.codes]
    # Without a header, "x" and "1" may be items, but a basket would not repeat them.
    repeats = flags.sum() > len(cells) * len(np.unique(cells.codes[flags]))
    return bool(flags.mean() > 0.6 and (header or repeats))


def _from_one_hot(cells: Cells, names: list[str], quantities: bool) -> Cells:
    present = cells.matching(YES + r"|\d*[1-9]\d*([.,]\d*)?|0[.,]\d*[1-9]\d*" * quantities)
    if (unknown := ~(present | cells.matching(NO + r"|0[.,]0*"))[cells.codes]).any():
        at = unknown.argmax()
        raise InputError(
            f"{cells.source} line {cells.lines[cells.rows[at]]}, column "
            f"{quote(names[cells.columns[at]])}: {quote(cells.words[cells.codes[at]])} is not 0, "
            "1, true or false, as the other cells are; choose the items with --set columns=, or "
            f"use layout=one-hot if such numbers are quantities, {_AS_BASKETS}"
        )
    cells = cells.only(present[cells.codes])
    words, codes = np.unique(names, return_inverse=True)
    return replace(cells, words=words.tolist(), codes=codes[cells.columns])


def _order_and_item(
    cells: Cells, header: list[str] | None, names: list[str], picked: list[int], params: Params
) -> list[int] | None:
    """The two columns of a table that has an item on each row, or None if it is no such table."""
    orders, owners, items = (
        [i for i in picked if header and pattern.fullmatch(plain(header[i]))]
        for pattern in (BASKET, OWNER, ITEM)
    )
    if header and not params.layout and not all(header[i] for i in picked[1:]):
        return None  # The rows run on beyond the header.
    if len(picked) == 2:
        if len(keys := orders or owners) == 1:
            return picked if keys[0] == picked[0] else picked[::-1]
        if len(items) == 1 and not any(BASKET.fullmatch(plain(name)) for name in names):
            return picked if items[0] == picked[1] else picked[::-1]
        if params.layout or (params.columns and not _is_numbered(header)):
            return picked
    elif len(orders) == len(items) == 1 and params.columns is None:
        return orders + items
    if not (params.layout or orders or owners or (len(items) == 1 and len(picked) > 1)):
        if len(picked) < 2 or len(cells) < 4 or len(cells.codes) < 0.9 * len(cells) * len(picked):
            return None
        has_digit, is_number = cells.matching(r".*\d.*"), cells.matching(r"[\d.,]+")
        for pair in (picked, picked[::-1]) if len(picked) == 2 else ():
            order, item = map(cells.column, pair)
            numbered = has_digit[order].all() and not has_digit[item].all()
            if numbered and not is_number[item].any() and not np.isin(order, item).any():
                return pair
        if not _may_be_orders(cells, picked):
            return None
    raise InputError(
        f"{cells.source}: it may have an item on each row; if so, name the basket's column and "
        f"the item's among {listing([quote(names[i]) for i in picked])}, as in "
        f"--set columns={picked[0] + 1},{picked[0] + 2}, {_AS_BASKETS}"
    )


def _is_numbered(header: list[str] | None) -> bool:
    return header is not None and all(name[-1:].isdigit() for name in header[-2:])


def _may_be_orders(cells: Cells, picked: list[int]) -> bool:
    """Whether the first column repeats as order numbers do: in runs, or apart from the rest."""
    first = cells.column(picked[0])
    distinct, runs = len(np.unique(first)), 1 + np.count_nonzero(np.diff(first))
    apart = not np.isin(first, cells.codes[cells.columns != picked[0]]).any()
    if not 3 <= distinct < len(first) or len(first) < ENOUGH_ROWS:
        return False
    if len(picked) == 2:
        return apart or runs == distinct
    return apart and (runs == distinct or distinct >= 20)


def _grouped(cells: Cells, names: list[str], order: int, item: int) -> Cells:
    keys = np.zeros(len(cells), np.int32)
    keys[cells.rows[cells.columns == order]] = cells.column(order)
    items = cells.only(cells.columns == item)
    for gaps, column in (
        (keys == 0, order),
        (np.bincount(items.rows, None, len(cells)) == 0, item),
    ):
        if gaps.any():
            raise InputError(
                f"{cells.source} line {cells.lines[gaps.argmax()]}, column {quote(names[column])}: "
                f"empty cell, in {counted(int(gaps.sum()), 'row')}; fill it in or delete the row"
            )
    _, firsts, baskets = np.unique(keys, return_index=True, return_inverse=True)
    return replace(items, rows=baskets, lines=cells.lines[firsts], widths=cells.widths[firsts])


def _lists_opened(cells: Cells, notes: list[str]) -> Cells:
    """A lone column may hold each basket as a list: then its cells outnumber their parts."""
    words = [cells.words[code] for code in np.unique(cells.codes)]
    for mark in (",", ";", "|", BLANK):
        parts = {part.strip(" []{}") for word in words for part in word.split(mark)}
        if sum(word.count(mark) + 1 for word in words) > (1 + (mark == BLANK)) * len(parts):
            notes.append(f"{cells.source}: each cell is a list, and was split at {quote(mark)}")
            return split([cells.words[code] for code in cells.codes], cells.source, mark)
    return cells
